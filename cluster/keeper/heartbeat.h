/* Keeps the host's key in etcd changing, and moves the deadline on each time that it has. */
#ifndef CLUSTER_KEEPER_HEARTBEAT_H
#define CLUSTER_KEEPER_HEARTBEAT_H

#include "cluster/keeper/state.h"

void heartbeat_send(struct keeper *keeper);

/*
 * As term_check_revision, for a transaction with no write. A member that has been paused may answer
 * one from an old state, so this leaves it to an early heartbeat to tell that from a restore.
 */
bool heartbeat_check_read(struct keeper *keeper, int64_t floor, int64_t revision);

/* The rest is also for joining and leaving, which take the place of a heartbeat. */

/* Sends the one call. Its callback must begin with heartbeat_is_answered. */
void heartbeat_commit(struct keeper *keeper, struct etcd_txn *txn, uint32_t timeout_ms,
                      etcd_callback *callback);

/* If etcd did not answer, reports that and sets the timer for another attempt. */
bool heartbeat_is_answered(struct keeper *keeper, const struct etcd_reply *reply);

/* Adds the put of the host's key. */
void heartbeat_add_put(const struct keeper *keeper, struct etcd_txn *txn, uint64_t incarnation);

/* That put was applied at this revision. */
void heartbeat_succeeded(struct keeper *keeper, int64_t revision);

#endif
