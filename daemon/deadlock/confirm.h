/* Checks a captured cycle against the table, just before a session is made its victim. */
#ifndef DAEMON_DEADLOCK_CONFIRM_H
#define DAEMON_DEADLOCK_CONFIRM_H

#include "daemon/deadlock/capture.h"

/* Whether the cycle is there now, among live sessions. If not, it marks a waiter of it as gone. */
bool confirm_cycle(struct capture *capture, const struct waitgraph_cycle *cycle);

/* Whether a wait for mode wanted is blocked now by a record, of the holder's slot and in mode. */
bool confirm_lock_edge(const struct table *table, const struct wait *wait, unsigned wanted,
                       uint32_t holder, uint32_t record, unsigned mode);

/* Whether a wait's session can still run. */
bool confirm_waiter_is_alive(const struct agent *agent, const struct wait *wait);

#endif
