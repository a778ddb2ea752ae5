/* What sessions ask the listener's thread to log: two upgraders, long waits and stuck latches. */
#ifndef DAEMON_DOORBELL_NOTICES_H
#define DAEMON_DOORBELL_NOTICES_H

#include "shm/core/table.h"

struct notices;

/* NULL without memory. Upgrade notes that are already in the table are not logged. */
struct notices *notices_new(const struct agent *agent);
void notices_free(struct notices *notices);

void notices_log_upgrades(struct notices *notices);

/*
 * Logs, once each, the waits that have lasted this long, and the end of such a wait if its session
 * has left no note of that. True if a logged wait goes on, so that this should be called again.
 */
bool notices_log_long_waits(struct notices *notices, int64_t least_ns);

void notices_log_slow_latch(struct notices *notices);

#endif
