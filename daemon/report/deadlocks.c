/* The listing of recent deadlocks, oldest first. */
#include "daemon/deadlock/recent.h"
#include "daemon/report/commands.h"
#include "daemon/report/table.h"

static void put_step(struct output *out, const struct deadlock_step *step)
{
    size_t length = step->name_length < sizeof step->name ? step->name_length : sizeof step->name;

    put_open(out, NULL, '{');
    put_client(out, step->waiter.session, step->waiter.pid, step->waiter.label);
    put_cut_key(out, step->key, step->name, length);
    put_mode(out, step->limit != 0 ? MODE_PERMIT : step->wanted);
    if (step->limit != 0) {
        put_number(out, "limit", step->limit);
        put_number(out, "count", step->count);
    }
    put_open(out, "holder", '{');
    put_client(out, step->holder.session, step->holder.pid, step->holder.label);
    put_mode(out, step->limit != 0 ? MODE_PERMIT : step->held);
    if (step->limit != 0)
        put_number(out, "permit", step->permit);
    put_nonzero(out, "waits_for_nested", step->nested.session);
    put_close(out, '}');
    put_close(out, '}');
}

void report_deadlocks(struct query *query)
{
    uint64_t latest = deadlock_log_latest();
    uint64_t number = latest > DEADLOCK_LOG_SIZE ? latest - DEADLOCK_LOG_SIZE + 1 : 1;
    struct output *out = &query->out;
    struct deadlock deadlock;

    for (; number <= latest && query_continues(query); number++) {
        if (!deadlock_log_read(number, &deadlock))
            continue;
        put_open(out, NULL, '{');
        put_number(out, "number", number);
        put_time(out, "time", deadlock.time_ms);
        put_number(out, "victim", deadlock.steps[0].waiter.session);
        put_number(out, "length", deadlock.length);
        put_open(out, "cycle", '[');
        for (uint32_t i = 0; i < deadlock.step_count; i++)
            put_step(out, &deadlock.steps[i]);
        put_close(out, ']');
        put_close(out, '}');
    }
}
