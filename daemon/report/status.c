/* The status: one object. */
#include "daemon/base/warnings.h"
#include "daemon/report/commands.h"
#include "daemon/report/stats.h"
#include "daemon/report/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static void put_horizon(struct query *query, const struct stats *stats)
{
    struct output *out = &query->out;
    struct identity holder;

    put_number(out, "next_xid", stats->next_xid);
    put_number(out, "horizon", stats->horizon);
    if (!client_read(query, stats->horizon_slot, &holder)) {
        put_null(out, "horizon_holder");
        return;
    }
    put_open(out, "horizon_holder", '{');
    put_client(out, holder.session, holder.pid, holder.label);
    put_close(out, '}');
}

static void put_counters(struct output *out, const struct stats *stats)
{
    const uint64_t *totals = stats->totals;

    put_open(out, "counters", '{');
    put_number(out, "grants", totals[TOTAL_GRANTS] + totals[TOTAL_FAST_GRANTS]);
    put_number(out, "fast_path_grants", totals[TOTAL_FAST_GRANTS]);
    put_number(out, "waits", stats->waits);
    put_seconds(out, "wait_seconds", (int64_t)(totals[TOTAL_WAIT_NS] / 1000000));
    put_number(out, "timeouts", totals[TOTAL_TIMEOUTS]);
    put_number(out, "cancels", totals[TOTAL_CANCELS]);
    put_number(out, "deadlocks", totals[TOTAL_DEADLOCKS]);
    put_number(out, "extension_waits", totals[TOTAL_EXTENSION_WAITS]);
    put_number(out, "reaped_sessions", stats->reaped);
    put_close(out, '}');
}

static void put_warnings(struct output *out)
{
    put_open(out, "warnings", '[');
    for (enum warning warning = 0; warning < WARNING_COUNT; warning++) {
        struct problem message;
        const char *setting = warning_get(warning, &message);

        if (setting == NULL)
            continue;
        put_open(out, NULL, '{');
        put_string(out, "setting", setting);
        put_string(out, "message", message.text);
        put_close(out, '}');
    }
    put_close(out, ']');
}

void report_status(struct query *query)
{
    const struct table *table = query->table;
    struct output *out = &query->out;
    struct stats stats;
    char id[17];

    stats_take(query, &stats);
    snprintf(id, sizeof id, "%016" PRIx64, table->id);
    put_open(out, NULL, '{');
    put_string(out, "version", PACKAGE_VERSION);
    put_number(out, "pid", (uint64_t)getpid());
    put_seconds(out, "uptime_seconds", wall_age_ms(query->context->started_s));
    put_string(out, "table", id);
    put_number(out, "sessions", stats.sessions);
    put_number(out, "max_sessions", table->geometry.max_sessions);
    put_number(out, "waiting", stats.waiting);
    put_number(out, "locks", stats.locks);
    put_number(out, "abandoned", stats.abandoned);
    put_number(out, "semaphores", stats.semaphores.semaphores);
    put_number(out, "permits", stats.semaphores.permits);
    put_number(out, "permit_holders", stats.semaphores.holders);
    put_number(out, "permit_waiters", stats.semaphores.waiters);
    put_string(out, "cluster_state", host_state_name(stats.host_state));
    put_number(out, "cluster_keys", stats.cluster_keys);
    put_number(out, "cluster_waiters", stats.cluster_waiters);
    put_number(out, "reserved_locks", stats.reserved_locks);
    put_number(out, "max_locks", table->geometry.max_locks);
    put_number(out, "reserved_name_bytes", stats.reserved_name_bytes);
    put_number(out, "max_name_bytes", stats.max_name_bytes);
    put_number(out, "table_bytes", stats.table_bytes);
    put_number(out, "file_system_bytes", stats.file_system_bytes);
    put_number(out, "file_system_free_bytes", stats.file_system_free_bytes);
    put_horizon(query, &stats);
    put_counters(out, &stats);
    put_warnings(out);
    put_close(out, '}');
}
