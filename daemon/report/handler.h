/* What the handler of one command is given. */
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

#endif
