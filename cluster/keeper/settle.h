/*
 * Every event about a key only touches it. Settling then decides everything anew from the key's
 * requests, tenure and queue, so it does not matter in which order the events came.
 */
#ifndef CLUSTER_KEEPER_SETTLE_H
#define CLUSTER_KEEPER_SETTLE_H

#include "cluster/keeper/state.h"

/* Settles some of the touched keys, and sends their writes. The rest follow from the loop. */
void settle_keys(struct keeper *keeper);

#endif
