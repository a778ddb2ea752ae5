/* Sends the keys' writes to etcd in batches, a few at a time. A key is in one batch at most. */
#ifndef CLUSTER_KEEPER_WRITER_H
#define CLUSTER_KEEPER_WRITER_H

#include "cluster/keeper/state.h"

/* Queues a key that has just been settled, if it has anything to write. */
void writer_consider(struct cluster_key *key);

/* Sends what it may now. */
void writer_flush(struct keeper *keeper, int64_t now_ns);

bool writer_is_idle(const struct keeper *keeper);

/* Gives up the batches in flight. */
void writer_cancel(struct keeper *keeper);

#endif
