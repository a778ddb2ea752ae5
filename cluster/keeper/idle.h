/*
 * Finds the keys that the host no longer uses. A granted key is active until two looks find it
 * unused with the same token, and then idle. Each sweep looks at a bounded number of keys.
 */
#ifndef CLUSTER_KEEPER_IDLE_H
#define CLUSTER_KEEPER_IDLE_H

#include "cluster/keeper/state.h"

/* Has keys given back that have been idle for too long, or that are too many. */
void idle_sweep(struct keeper *keeper, int64_t now_ns);

/* For a full table: has some unused keys given back now. False if all are in use. */
bool idle_make_room(struct keeper *keeper, int64_t now_ns);

#endif
