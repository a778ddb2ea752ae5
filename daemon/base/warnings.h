/* The settings that are not in force yet and are being tried again, for holdfast status to show. */
#ifndef DAEMON_BASE_WARNINGS_H
#define DAEMON_BASE_WARNINGS_H

#include "daemon/base/problem.h"

enum warning {
    WARNING_ALLOW_USERS,
    WARNING_ALLOW_GROUPS,
    WARNING_METRICS_LISTEN,
    WARNING_COUNT,
};

/* Replaces a warning's text, and "" withdraws it. Returns whether that changed it. Any thread. */
bool warning_set(enum warning warning, const char *text);

/* Copies its text, and returns the name of its setting, or NULL if there is no such warning now. */
const char *warning_get(enum warning warning, struct problem *out);

#endif
