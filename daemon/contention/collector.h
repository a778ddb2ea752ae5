/*
 * Moves sessions' wait notes from the table into the daemon's history, and logs the ends of long
 * waits. Notes carry their own time, so this need happen only when the ring is filling or somebody
 * asks. Any thread may call. The history is that of one table, and begins anew with the next.
 */
#ifndef DAEMON_CONTENTION_COLLECTOR_H
#define DAEMON_CONTENTION_COLLECTOR_H

#include "daemon/contention/history.h"

/* For NOTICE_WAIT_NOTES. */
void contention_collect(const struct table *table);

/* Collects, and says whether a note has told of the end of that long wait. */
bool contention_has_logged_end(const struct table *table, uint64_t session, uint64_t serial);

/* Collects, and then ranks the keys of the last so many seconds. False without memory. */
bool contention_read(const struct table *table, int64_t span_s, struct contention *out);

#endif
