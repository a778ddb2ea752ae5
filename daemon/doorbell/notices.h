/* What sessions ask the listener's thread to log: two upgraders, long waits and stuck latches. */
#ifndef DAEMON_DOORBELL_NOTICES_H
#define DAEMON_DOORBELL_NOTICES_H

#include "shm/core/table.h"

struct chores;

/* NULL without memory. Upgrade notes that are already in the table are not news. */
struct chores *chores_new(const struct agent *agent);
void chores_free(struct chores *chores);

void chores_log_upgrades(struct chores *chores);

/* Logs, once each, the waits that have lasted this long. */
void chores_log_long_waits(struct chores *chores, int64_t least_ns);

void chores_log_slow_latch(struct chores *chores);

#endif
