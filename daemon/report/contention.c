/* The listing of the keys that were waited for: one row about the whole, and then one a key. */
#include "common/clock.h"
#include "daemon/contention/collector.h"
#include "daemon/report/commands.h"
#include "daemon/report/table.h"

#include <stdlib.h>

static void put_contended_key(struct output *out, const struct contended_key *sum)
{
    put_open(out, NULL, '{');
    if (sum->object == WAIT_FOR_EXTENSION)
        put_cut_key(out, key_make(KEY_EXTENSION, sum->key.lo, 0), NULL, 0);
    else
        put_cut_key(out, sum->key, sum->name, wait_note_name_length(sum->key));
    put_bool(out, "semaphore", sum->object == WAIT_FOR_SEMAPHORE);
    put_number(out, "waits", sum->waits);
    put_seconds(out, "wait_seconds", sum->wait_ns / MILLISECOND_NS);
    put_seconds(out, "longest_seconds", sum->longest_ns / MILLISECOND_NS);
    put_time(out, "longest_began", sum->longest_began_s * 1000);
    put_number(out, "timeouts", sum->timeouts);
    if (sum->blocker_session == 0) {
        put_null(out, "blocker");
    } else {
        put_open(out, "blocker", '{');
        put_client(out, sum->blocker_session, sum->blocker_pid, sum->blocker_label);
        put_close(out, '}');
    }
    put_close(out, '}');
}

void report_contention(struct query *query)
{
    const uint64_t longest_s = (uint64_t)HISTORY_HOURS * 3600;
    uint64_t span_s = query_number(query, "seconds");
    uint64_t limit = query_number(query, "limit"); /* 0 for all */
    struct contention contention;

    if (!contention_read(query->table, (int64_t)(span_s < longest_s ? span_s : longest_s),
                         &contention)) {
        query_fail_memory(query);
        return;
    }
    put_open(&query->out, NULL, '{');
    put_number(&query->out, "dropped_waits", contention.dropped_waits);
    put_close(&query->out, '}');
    for (size_t i = 0; i < contention.count && (limit == 0 || i < limit) && query_continues(query);
         i++)
        put_contended_key(&query->out, &contention.keys[i]);
    free(contention.keys);
}
