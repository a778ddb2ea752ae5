/*
 * Joining the cluster: reads the offset of tokens, makes sure that they cannot go back, and then
 * resumes the table's term or makes a key for a new one.
 */
#ifndef CLUSTER_KEEPER_JOIN_H
#define CLUSTER_KEEPER_JOIN_H

#include "cluster/keeper/state.h"

/* One attempt. If it fails, the heartbeat's timer is set, or the keeper has finished. */
void join_start(struct keeper *keeper);

#endif
