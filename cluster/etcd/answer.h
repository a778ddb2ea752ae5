/*
 * Parses the JSON that the gateway sends, and trusts none of it. The gateway leaves out every field
 * that is zero, so even "{}" would read as a failed transaction but for the checks here.
 */
#ifndef CLUSTER_ETCD_ANSWER_H
#define CLUSTER_ETCD_ANSWER_H

#include "cluster/etcd/request.h"

enum {
    /* json-c takes some 800 bytes for an object and 80 for a value, however short their text. */
    ANSWER_OBJECTS_MAX = 1 << 17,
    ANSWER_VALUES_MAX = 1 << 19,
    ANSWER_TOKEN_MAX = 8192,
    ANSWER_TEXT_SIZE = 256,
};

enum call_kind {
    CALL_TXN,
    CALL_WATCH,
    CALL_LOGIN,
};

enum answer_form {
    ANSWER_SOUND,
    ANSWER_ERROR,     /* with code and text */
    ANSWER_CANCELED,  /* a watch, with compact_revision or text */
    ANSWER_MALFORMED, /* text says how */
    ANSWER_OVERSIZED,
    ANSWER_NO_MEMORY,
};

struct answer {
    enum answer_form form;
    int code;                    /* of gRPC */
    char text[ANSWER_TEXT_SIZE]; /* safe to show */
    uint64_t cluster_id;
    int64_t revision, compact_revision;
    bool succeeded;
    struct etcd_result results[ETCD_TXN_OPS_MAX];
    size_t result_count;
    struct etcd_event *events;
    size_t event_count;
    const char *token; /* fit for an HTTP header */

    /* Where the pointers above lead. */
    struct etcd_kv *kvs;
    size_t kv_count;
    char *bytes;
    size_t byte_count;
};

/* Parses a reply, or one line of a watch. The shape is for a transaction. Always deinit after. */
void answer_parse(struct answer *answer, struct etcd_bytes json, enum call_kind kind,
                  const struct txn_shape *shape);
void answer_deinit(struct answer *answer);

#endif
