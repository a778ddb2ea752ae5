/*
 * Deletes the keys of hosts that have fallen silent, and this host's key of the term before.
 * Silence is counted only while this host's latest heartbeat has succeeded.
 */
#ifndef CLUSTER_KEEPER_EVICTION_H
#define CLUSTER_KEEPER_EVICTION_H

#include "cluster/keeper/state.h"

/* Counts the silence, and evicts the hosts that are due, one after another. */
void eviction_tick(struct keeper *keeper, int64_t now_ns);

/* Adds the deletion of a host's key and of its report. */
void eviction_add_deletes(const struct keeper *keeper, struct etcd_txn *txn, uint64_t incarnation);

#endif
