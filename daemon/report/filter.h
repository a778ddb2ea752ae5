/* Which rows a listing of locks and permits is to have. */
#ifndef DAEMON_REPORT_FILTER_H
#define DAEMON_REPORT_FILTER_H

#include "daemon/report/handler.h"

struct filter {
    const char *kind;
    struct argument_bytes key, prefix;
    uint64_t session;
    bool waiting;
};

/* From the query's arguments. */
void filter_read(struct query *query, struct filter *out);

/* A row is listed if both of these hold. */
bool filter_takes_key(const struct filter *filter, struct key key, const void *name);
bool filter_takes_row(const struct filter *filter, uint64_t session, bool waits);

#endif
