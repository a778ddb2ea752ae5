/*
 * Builds a transaction. No step returns an error: one that runs out of memory or passes a limit is
 * remembered, and etcd_commit reports it. So a NULL transaction is fine everywhere.
 *
 * The operations are done if all conditions hold. etcd refuses a transaction that writes one key
 * twice. A get sees the writes before it.
 */
#ifndef CLUSTER_ETCD_TXN_H
#define CLUSTER_ETCD_TXN_H

#include "cluster/etcd/data.h"

enum {
    ETCD_TXN_OPS_MAX = 128,       /* of conditions, and of operations */
    ETCD_TXN_BYTES_MAX = 1 << 20, /* of all its keys and values; a prefix counts twice */
};

enum etcd_field {
    ETCD_CREATE_REVISION,
    ETCD_MOD_REVISION,
};

enum etcd_scope {
    ETCD_KEY,
    ETCD_PREFIX, /* every key that begins with it */
};

struct etcd_txn;

struct etcd_txn *etcd_txn_new(void);
void etcd_txn_free(struct etcd_txn *txn);

/* Adds the condition that the key's field equals revision. A missing key has 0 in both. */
void etcd_txn_if(struct etcd_txn *txn, struct etcd_bytes key, enum etcd_field field,
                 int64_t revision);

void etcd_txn_put(struct etcd_txn *txn, struct etcd_bytes key, struct etcd_bytes value);
void etcd_txn_delete(struct etcd_txn *txn, struct etcd_bytes key);

/* A limit of 0 is none, but a reply over ETCD_REPLY_BYTES_MAX fails. For more, use etcd_list. */
void etcd_txn_get(struct etcd_txn *txn, struct etcd_bytes key, enum etcd_scope scope,
                  uint32_t limit);

#endif
