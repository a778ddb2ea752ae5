/* The handler of each command. To add one, declare it here and list it in query.c. */
#ifndef DAEMON_REPORT_COMMANDS_H
#define DAEMON_REPORT_COMMANDS_H

#include "daemon/report/handler.h"

/* Listings: one JSON object a line, with the fields that docs/cli.md gives. */
void report_status(struct query *query);
void report_sessions(struct query *query);
void report_blockers(struct query *query);
void report_deadlocks(struct query *query);
void report_contention(struct query *query);

/* A page (see page.h) of locks and permits, filtered by kind, key, prefix, session and waiting. */
void report_locks(struct query *query);

/* The host's standing and its peers; who waits for other hosts; and a page of the host's keys. */
void report_cluster(struct query *query);
void report_cluster_waits(struct query *query);
void report_cluster_keys(struct query *query);

/* What "sessions" gives without a table: the sessions that must end before a new one is made. */
void report_retired_sessions(struct query *query);

/* The "device" and "inode" of the liveness file, by which the tool finds who has it open. */
void query_liveness(struct query *query);

/* Prometheus text. */
void report_metrics(struct query *query);

/*
 * The ancestors of "session", its parent first: who each is, whether the session is "detached" from
 * it, and whether it is "in_the_way" of the session's wait, directly or through others.
 */
void query_ancestors(struct query *query);

/* Ends the wait of "session". */
void query_cancel(struct query *query);

/* Says which process runs "session", and in which PID namespace that number holds. */
void query_process(struct query *query);

/* Clears the mark of the abandoned "key" of "kind". */
void query_clear(struct query *query);

/* Checks the table's invariants. */
void query_verify(struct query *query);

#endif
