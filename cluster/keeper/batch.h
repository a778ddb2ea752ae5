/*
 * One transaction that brings some keys' entries in etcd closer to their claims.
 *
 * Its outcome may be unknown, and etcd may apply it at any later time. That does no harm. An entry
 * is made by one attempt only, and is deleted if it appears without a claim. A change compares the
 * entry's mod_revision, so only one attempt at it succeeds. What was to be deleted is never wanted
 * again.
 */
#ifndef CLUSTER_KEEPER_BATCH_H
#define CLUSTER_KEEPER_BATCH_H

#include "cluster/keeper/state.h"

enum step_kind {
    STEP_PUT,
    STEP_DELETE,
    STEP_READ,
};

struct step {
    enum step_kind kind;
    struct cluster_key *key;
    struct entry_id id;       /* of the entry that is put or deleted */
    struct entry_value value; /* of a put */
};

struct batch {
    LIST_ENTRY(batch) link;
    struct keeper *keeper;
    struct etcd_txn *txn; /* until it is sent */
    struct etcd_call *call;
    uint64_t incarnation;
    int64_t floor; /* term.highest when it was made */
    size_t step_count, read_count, compare_count;
    struct step steps[ETCD_TXN_OPS_MAX];
};

/* Whether the key has anything to be written or read. */
bool batch_is_needed(const struct cluster_key *key);

/* NULL without memory. */
struct batch *batch_new(struct keeper *keeper);

/* Adds the key's steps, or as many as fit. False, with none added, if the batch is full. */
bool batch_add(struct batch *batch, struct cluster_key *key);

/* Learns from the reply, or NULL if the batch was not sent. Touches its keys, and frees it. */
void batch_finish(struct batch *batch, const struct etcd_reply *reply);

#endif
