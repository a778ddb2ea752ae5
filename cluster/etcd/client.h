/*
 * A client of etcd's JSON gateway, for one libevent loop.
 *
 * Calls go to one endpoint until it fails, and then to the next. A call is sent again only if it is
 * certain that etcd did not apply it: when no connection was made, or its token had expired. Calls
 * run side by side, so etcd may apply them in any order.
 *
 * A callback runs from the loop, never inside the call that asked for it. It may start and cancel
 * anything, but must not free the client.
 */
#ifndef CLUSTER_ETCD_CLIENT_H
#define CLUSTER_ETCD_CLIENT_H

#include "cluster/etcd/txn.h"
#include "daemon/base/problem.h"

enum {
    ETCD_ENDPOINTS_MAX = 16,
    ETCD_URL_SIZE = 288,
    ETCD_RUNNING_MAX = 16,           /* ordinary calls in flight; further ones wait, in order */
    ETCD_WAITING_MAX = 4096,         /* ordinary calls that wait; further ones are refused */
    ETCD_URGENT_MAX = 8,             /* urgent calls in flight; further ones are refused */
    ETCD_REPLY_BYTES_MAX = 16 << 20, /* of a reply, or of one message of a watch */
};

/* A string that is NULL or "" is not set. */
struct etcd_options {
    char endpoints[ETCD_ENDPOINTS_MAX][ETCD_URL_SIZE]; /* SCHEME://HOST:PORT */
    size_t endpoint_count;
    const char *ca_file, *cert_file, *key_file;
    const char *user, *password_file;
};

static inline bool etcd_is_set(const char *option)
{
    return option != NULL && option[0] != '\0';
}

enum etcd_lane {
    ETCD_ORDINARY,
    ETCD_URGENT, /* for heartbeats: it never waits behind another call */
};

struct etcd_stats {
    uint64_t calls[ETCD_UNKNOWN + 1]; /* by outcome */
    uint64_t call_ns;                 /* the time that they took together */
    uint64_t failovers, logins, watch_breaks;
};

struct event_base;
struct etcd_client;
struct etcd_call;

typedef void etcd_callback(const struct etcd_reply *reply, void *argument);

/* It connects at the first call. The options must outlast it. NULL on failure. */
struct etcd_client *etcd_client_new(struct event_base *base, const struct etcd_options *options,
                                    struct problem *problem);

/* Drops its calls without their callbacks. Cancel its listings and watches first. NULL is fine. */
void etcd_client_free(struct etcd_client *client);

/* That of the first reply, or 0 before it. A reply from any other cluster is a failure. */
uint64_t etcd_client_cluster_id(const struct etcd_client *client);

const struct etcd_stats *etcd_client_stats(const struct etcd_client *client);

/*
 * Sends the transaction, and frees it. The callback, which may be NULL, runs once, within
 * timeout_ms from now. The call is valid until then. NULL, with no callback, without memory.
 */
struct etcd_call *etcd_commit(struct etcd_client *client, struct etcd_txn *txn, enum etcd_lane lane,
                              uint32_t timeout_ms, etcd_callback *callback, void *argument);

/* Gives up a call and its callback. Its outcome is unknown. NULL is fine. */
void etcd_call_cancel(struct etcd_call *call);

#endif
