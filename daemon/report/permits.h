/* The rows that semaphores have in the listing of locks. */
#ifndef DAEMON_REPORT_PERMITS_H
#define DAEMON_REPORT_PERMITS_H

#include "daemon/report/filter.h"
#include "daemon/report/semaphores.h"

/* Writes a row for all of a session's permits of a key, and one for each request. Sorts the copy.
 */
void permits_put(struct query *query, const struct filter *filter, struct semaphore_bucket *copy);

#endif
