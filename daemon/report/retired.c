/*
 * The listing of sessions while no table is in service. A new table waits until no byte of the old
 * liveness file is locked, so those locks say who has to leave. The table itself is not read.
 */
#include "daemon/base/descriptor.h"
#include "daemon/jobs/workers.h"
#include "daemon/report/commands.h"
#include "daemon/report/table.h"
#include "shm/core/liveness.h"

#include <fcntl.h>

enum {
    /* Two bytes for each session. It bounds the search if a client locks bytes at random. */
    BYTES_MAX = 2 * 65536
};

/* A locked byte from first up to but without end, or -1. The kernel gives them in no order. */
static int64_t any_locked_byte(int fd, int64_t first, int64_t end)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = first, .l_len = end - first};

    if (first >= end || fcntl(fd, F_OFD_GETLK, &range) < 0 || range.l_type == F_UNLCK)
        return -1;
    return range.l_start > first ? range.l_start : first;
}

/* The lowest locked byte from first on, or -1. */
static int64_t next_locked_byte(int fd, int64_t first)
{
    int64_t lowest = any_locked_byte(fd, first, INT64_MAX);

    /* The first answer is nearly always the lowest. If it is not, halving bounds the search. */
    for (int64_t lower; (lower = any_locked_byte(fd, first, lowest)) >= 0;) {
        int64_t middle = first + (lower - first) / 2;
        int64_t below_middle = any_locked_byte(fd, first, middle);

        lowest = below_middle >= 0 ? below_middle : lower;
        first = below_middle >= 0 ? first : middle;
    }
    return lowest;
}

/* client is NULL for a session that this daemon never knew, or had already forgotten. */
static void put_session(struct output *out, uint64_t session, bool kept,
                        const struct identity *client)
{
    put_open(out, NULL, '{');
    if (client != NULL) {
        put_client(out, session, client->pid, client->label);
        put_number(out, "uid", client->uid);
        put_seconds(out, "age_seconds", wall_age_ms(client->connected_s));
    } else {
        put_client(out, session, 0, "");
        put_null(out, "uid");
        put_null(out, "age_seconds");
    }
    put_string(out, "state", kept ? "kept" : "running");
    put_number(out, "locks", 0);
    put_number(out, "permits", 0);
    put_parent(out, (struct ancestor){0});
    put_null(out, "wait_seconds");
    put_null(out, "xid");
    put_null(out, "xmin");
    put_bool(out, "retired", true);
    put_close(out, '}');
}

void report_retired_sessions(struct query *query)
{
    struct roster roster = {0};
    CLOSED_ON_RETURN int fd = workers_recall(query->context, &roster);
    int64_t byte = next_locked_byte(fd, 0);

    if (byte < 0)
        query_fail(query, MESSAGE_UNAVAILABLE, "%s", query->context->outage);
    for (unsigned count = 0; byte >= 0 && count < BYTES_MAX && !query->out.failed; count++) {
        uint64_t session = (uint64_t)byte / 2;

        put_session(&query->out, session, byte % 2 == LIVENESS_KEEPS,
                    roster_find(&roster, session));
        byte = byte < INT64_MAX - 2 ? next_locked_byte(fd, (byte | 1) + 1) : -1;
    }
    roster_deinit(&roster);
}
