/*
 * Finds and ends the deadlocks that have a petition in them, which no holdfastd can see. It runs in
 * the keeper's loop, and only while a session that holds something has a petition.
 * docs/deadlocks.md says how.
 */
#ifndef CLUSTER_DEADLOCK_DETECTOR_H
#define CLUSTER_DEADLOCK_DETECTOR_H

#include "cluster/keeper/keeper.h"

struct cluster_detector;

/* Call it before the loop runs again after keeper_new. NULL without memory. */
struct cluster_detector *cluster_detector_new(struct keeper *keeper);

/* Before keeper_free. NULL is fine. */
void cluster_detector_free(struct cluster_detector *detector);

/* How many of this host's requests it has failed. */
uint64_t cluster_detector_victims(const struct cluster_detector *detector);

#endif
