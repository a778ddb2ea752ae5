/*
 * The life of a call, for this folder alone. It waits until its lane has room and the client is
 * logged in, and is then sent. If it was certainly not applied, it may go back to wait for a login
 * or for the next endpoint.
 */
#ifndef CLUSTER_ETCD_CALL_H
#define CLUSTER_ETCD_CALL_H

#include "cluster/etcd/answer.h"
#include "cluster/etcd/client.h"

struct call_plan {
    enum call_kind kind;
    enum etcd_lane lane;
    uint32_t timeout_ms;    /* for a watch, until its first answer */
    char *body;             /* the call takes it over; NULL refuses the call */
    const char *refusal;    /* why body is NULL, unless for lack of memory */
    struct txn_shape shape; /* of a transaction */
    /* For a watch: each sound answer. */
    void (*line)(const struct answer *answer, void *argument);
    etcd_callback *end; /* or NULL */
    void *argument;
};

/* As etcd_commit. */
struct etcd_call *call_start(struct etcd_client *client, const struct call_plan *plan);

#endif
