/* Conditions that last until an operator mends them, for holdfast status to show. */
#ifndef DAEMON_BASE_WARNINGS_H
#define DAEMON_BASE_WARNINGS_H

#include "daemon/base/problem.h"

enum warning {
    WARNING_ALLOW_USERS,
    WARNING_ALLOW_GROUPS,
    WARNING_METRICS_LISTEN,
    WARNING_ON_DISK,
    WARNING_LOW_SPACE,
    WARNING_LOGOUT,
    WARNING_COUNT,
};

/* Replaces a warning's text, and "" withdraws it. Returns whether that changed it. Any thread. */
bool warning_set(enum warning warning, const char *text);

/* Copies its text, and returns the setting or option that it is about, or NULL if it is not set. */
const char *warning_get(enum warning warning, struct problem *out);

#endif
