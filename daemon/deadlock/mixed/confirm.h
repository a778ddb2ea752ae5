/* Checks a captured knot against the table, just before a session is made its victim. */
#ifndef DAEMON_DEADLOCK_MIXED_CONFIRM_H
#define DAEMON_DEADLOCK_MIXED_CONFIRM_H

#include "daemon/deadlock/mixed/capture.h"

/*
 * WAITGRAPH_NONE if all of the knot was there at one instant of this call, among live sessions.
 * Otherwise a request that this scan must leave out, since its part could not be confirmed.
 */
uint32_t confirm_knot(struct mixed_capture *capture, const struct mixed_knot *knot);

#endif
