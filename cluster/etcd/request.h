/* The JSON that is sent to the gateway. For this folder alone. */
#ifndef CLUSTER_ETCD_REQUEST_H
#define CLUSTER_ETCD_REQUEST_H

#include "cluster/etcd/txn.h"

enum operation {
    OPERATION_PUT,
    OPERATION_DELETE,
    OPERATION_GET,
};

/* What the reply to a transaction must match. */
struct txn_shape {
    uint32_t condition_count, operation_count;
    uint8_t operations[ETCD_TXN_OPS_MAX];
};

/* Gets the keys with the prefix from first on, as of revision, or of now if that is 0. */
void txn_get_page(struct etcd_txn *txn, struct etcd_bytes prefix, struct etcd_bytes first,
                  uint32_t limit, int64_t revision);

/* Each returns a string for the caller to free, or NULL without memory. */

/* Frees the transaction. If it passed a limit, returns NULL and sets *refusal to say which. */
char *request_for_txn(struct etcd_txn *txn, struct txn_shape *shape, const char **refusal);
char *request_for_watch(struct etcd_bytes prefix, int64_t start_revision);
char *request_for_login(const char *user, const char *password);

#endif
