/*
 * Looks up an allowlist's names on threads of its own. A call to the user database cannot be
 * interrupted, so nobody ever waits for those threads to end, and one name that hangs does not
 * hold up the others.
 */
#ifndef DAEMON_CONFIG_LOOKUP_H
#define DAEMON_CONFIG_LOOKUP_H

#include "daemon/config/allowlist.h"

struct lookup;

/* Begins with the entries that have no id. NULL, with errno, without memory or a thread. */
struct lookup *lookup_start(const struct allowlist *allowlist);

/* A descriptor that is readable while there are answers to collect. */
int lookup_fd(const struct lookup *lookup);

/* Copies the answers so far to the same allowlist, and never waits. True once all are in. */
bool lookup_collect(struct lookup *lookup, struct allowlist *allowlist);

/* Gives up the answers that are still out. NULL is fine. */
void lookup_abandon(struct lookup *lookup);

#endif
