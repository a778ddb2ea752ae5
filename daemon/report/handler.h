/* What the handler of one command is given. To add one, declare it here and list it in query.c. */
#ifndef DAEMON_REPORT_HANDLER_H
#define DAEMON_REPORT_HANDLER_H

#include "daemon/report/output.h"
#include "daemon/report/query.h"
#include "shm/core/key.h"

struct json_object;

struct query {
    const struct job_context *context;
    const struct table *table; /* NULL only for the handlers that work without one */
    const struct peer *peer;
    struct json_object *request;
    enum message_status status;
    char *error;
    struct output out;
};

/* Makes the query fail, unless it has already. The text gives the cause and the remedy. */
void query_fail(struct query *query, enum message_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void query_fail_memory(struct query *query);

/* Whether there is a point in going on: nothing has failed, and the peer still listens. */
bool query_continues(const struct query *query);

/* Bytes that travel in hex, since JSON cannot carry them all. A NUL follows them. */
struct argument_bytes {
    size_t length;
    char bytes[NAME_MAX_BYTES + 1];
};

/* An argument that is absent is 0, NULL or empty. So is a bad one, which also fails the query. */
uint64_t query_number(struct query *query, const char *name);
const char *query_string(struct query *query, const char *name);
void query_bytes(struct query *query, const char *name, struct argument_bytes *out);

/* Listings: one JSON object a line, with the fields that docs/cli.md gives. */
void report_status(struct query *query);
void report_sessions(struct query *query);
void report_blockers(struct query *query);
void report_deadlocks(struct query *query);

/*
 * One page of locks, filtered by kind, key, prefix, session and waiting. If more follow, the last
 * line is {"next": CURSOR}: ask again with that as "cursor". A reader who takes an hour over a
 * listing thus keeps no worker from its other jobs.
 */
void report_locks(struct query *query);

/* What "sessions" gives without a table: those who keep a new one from being made. */
void report_retired_sessions(struct query *query);

/* The "device" and "inode" of the liveness file, by which the tool finds who has it open. */
void query_liveness(struct query *query);

/* Prometheus text. */
void report_metrics(struct query *query);

/* Ends the wait of "session". */
void query_cancel(struct query *query);

/* Says which process runs "session", and in which PID namespace that number holds. */
void query_process(struct query *query);

/* Clears the mark of the abandoned "key" of "kind". */
void query_clear(struct query *query);

/* Checks the table's invariants. */
void query_verify(struct query *query);

#endif
