/* Checks a captured cycle against the table, just before a session is made its victim. */
#ifndef DAEMON_DEADLOCK_CONFIRM_H
#define DAEMON_DEADLOCK_CONFIRM_H

#include "daemon/deadlock/capture.h"

/* Whether the cycle is there now, among live sessions. If not, it marks a waiter of it as gone. */
bool confirm_cycle(struct capture *capture, const struct waitgraph_cycle *cycle);

#endif
