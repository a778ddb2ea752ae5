/*
 * Cuts a host's waits down to those that matter to other hosts. A cycle that holdfastd cannot see
 * comes to a host through a hold of a cluster key, and leaves it through a petition. So only the
 * paths from the one to the other are kept.
 */
#ifndef CLUSTER_DEADLOCK_PRUNE_H
#define CLUSTER_DEADLOCK_PRUNE_H

#include "cluster/deadlock/report.h"

/*
 * Fills an empty report. False if some paths were left out to keep within most_sessions or
 * REPORT_HOLDS_MAX. That can hide a deadlock, but never shows one that is not there.
 */
bool report_prune(const struct report *whole, uint32_t most_sessions, struct report *out);

#endif
