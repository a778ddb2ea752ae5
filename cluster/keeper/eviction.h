/*
 * Deletes the keys of hosts that have fallen silent. Silence is counted only while this host's own
 * heartbeats succeed, so an outage of etcd evicts nobody.
 */
#ifndef CLUSTER_KEEPER_EVICTION_H
#define CLUSTER_KEEPER_EVICTION_H

#include "cluster/keeper/state.h"

/* At each heartbeat: adds a time that is no longer than that since the heartbeat before. */
void eviction_count(struct keeper *keeper, int64_t elapsed_ns);

/* Evicts the next host that is due, if no eviction is under way. */
void eviction_run(struct keeper *keeper);

/* Adds the deletion of a host's key and of its report. */
void eviction_add_deletes(const struct keeper *keeper, struct etcd_txn *txn, uint64_t incarnation);

#endif
