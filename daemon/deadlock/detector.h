/* The deadlock detector of one table. It has no thread, and tells its caller how long to sleep. */
#ifndef DAEMON_DEADLOCK_DETECTOR_H
#define DAEMON_DEADLOCK_DETECTOR_H

#include "shm/core/table.h"

struct detector;

/* The agent must outlast it, and be used by no other thread. NULL without memory. */
struct detector *detector_new(const struct agent *agent);
void detector_free(struct detector *detector);

/*
 * Makes a scan if one is due; timeout_ns is deadlock_timeout. Returns when to call again, which is
 * NO_DEADLINE if nothing is planned.
 */
int64_t detector_step(struct detector *detector, int64_t timeout_ns, int64_t now_ns);

/*
 * Whether every wait that it knows of has been scanned. If so, detector_step must also be called as
 * soon as header.waits is no longer *seen_waits.
 */
bool detector_is_caught_up(const struct detector *detector, uint64_t *seen_waits);

#endif
