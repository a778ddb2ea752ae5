/* Finds the setting that a user has named, or says which one was probably meant. */
#ifndef DAEMON_CONFIG_SPELLING_H
#define DAEMON_CONFIG_SPELLING_H

#include "daemon/base/problem.h"

enum {
    KEY_NAME_MAX = 40,
};

/* written may be in quotes. name_of gives NULL after the last name, and manual lists them all. */
bool spelling_find(const char *written, const char *(*name_of)(size_t index), const char *manual,
                   size_t *index, struct problem *problem);

#endif
