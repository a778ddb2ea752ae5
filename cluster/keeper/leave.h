/*
 * A clean stop. The host gives back the keys that nobody uses. If that is all of them, it leaves
 * the cluster; otherwise the rest stay good for one more ttl, in which a new process can carry on.
 */
#ifndef CLUSTER_KEEPER_LEAVE_H
#define CLUSTER_KEEPER_LEAVE_H

#include "cluster/keeper/state.h"

void leave_start(struct keeper *keeper);

/* Takes the last step once the keys have been given back, or that has taken too long. */
void leave_tick(struct keeper *keeper, int64_t now_ns);

#endif
