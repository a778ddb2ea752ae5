/* What etcd stores, and how a call to it ends. Pointers in these last until the callback returns.
 */
#ifndef CLUSTER_ETCD_DATA_H
#define CLUSTER_ETCD_DATA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Those that come from etcd have a NUL after them, and data is never NULL. */
struct etcd_bytes {
    const char *data;
    size_t size;
};

static inline struct etcd_bytes etcd_text(const char *text)
{
    return (struct etcd_bytes){text, strlen(text)};
}

static inline bool etcd_has_prefix(struct etcd_bytes key, struct etcd_bytes prefix)
{
    return key.size >= prefix.size && memcmp(key.data, prefix.data, prefix.size) == 0;
}

struct etcd_kv {
    struct etcd_bytes key, value;
    int64_t create_revision, mod_revision;
};

/* Of a deleted key, only key and mod_revision are set. */
struct etcd_event {
    struct etcd_kv kv;
    bool is_delete;
};

enum etcd_outcome {
    ETCD_DONE,
    ETCD_REFUSED, /* it was not applied, and never will be */
    ETCD_UNKNOWN, /* it may have been applied, or may be at any later time */
};

enum etcd_failure {
    ETCD_NO_FAILURE,
    ETCD_UNREACHABLE,   /* no connection, no leader or no answer in time; this often passes */
    ETCD_MISCONFIGURED, /* a wrong endpoint, certificate, password or role, or no gateway */
    ETCD_OTHER_CLUSTER, /* the answer came from another cluster than the first one did */
    ETCD_FULL,          /* etcd is over its quota: puts fail, and deletes alone still work */
    ETCD_COMPACTED,     /* the revision is gone, or is in the future: list again */
    ETCD_OVERLOADED,    /* a limit of etcd or of this client, or no memory */
    ETCD_BAD_REPLY,
    ETCD_OVERSIZED, /* the reply is over a limit of this client */
};

/* The result of one operation of a transaction. A put has nothing in it. */
struct etcd_result {
    const struct etcd_kv *kvs; /* of a get, in the order of their keys */
    size_t kv_count;
    int64_t count; /* the keys that were deleted, or that a get matched, whatever its limit */
    bool more;     /* a get stopped at its limit */
};

struct etcd_reply {
    enum etcd_outcome outcome;
    enum etcd_failure failure;
    const char *problem; /* the cause and the remedy, safe to show; "" with ETCD_DONE */

    /* The rest is zero unless the outcome is ETCD_DONE. */
    uint64_t cluster_id;
    int64_t revision;
    bool succeeded; /* every comparison held */
    /* One for each operation, in their order, if it succeeded. */
    const struct etcd_result *results;
    size_t result_count;
};

#endif
