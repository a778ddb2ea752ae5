/* The metrics, in Prometheus's text format. No label has users' text, so their number is fixed. */
#include "daemon/deadlock/recent.h"
#include "daemon/report/commands.h"
#include "daemon/report/stats.h"

#include <inttypes.h>

static void describe(struct output *out, const char *name, const char *type, const char *help)
{
    output_printf(out, "# HELP holdfast_%s %s\n# TYPE holdfast_%s %s\n", name, help, name, type);
}

static void put_metric(struct output *out, const char *type, const char *name, uint64_t value,
                       const char *help)
{
    describe(out, name, type, help);
    output_printf(out, "holdfast_%s %" PRIu64 "\n", name, value);
}

static void put_counters(struct output *out, const struct stats *stats)
{
    const uint64_t *totals = stats->totals;
    const char *type = "counter";

    put_metric(out, type, "grants_total", totals[TOTAL_GRANTS] + totals[TOTAL_FAST_GRANTS],
               "Locks granted, not counting repeats of a lock that the session held.");
    put_metric(out, type, "fast_path_grants_total", totals[TOTAL_FAST_GRANTS],
               "Those of the grants that took the fast path.");
    put_metric(out, type, "timeouts_total", totals[TOTAL_TIMEOUTS], "Waits that timed out.");
    put_metric(out, type, "cancels_total", totals[TOTAL_CANCELS], "Waits that were canceled.");
    put_metric(out, type, "deadlocks_total", totals[TOTAL_DEADLOCKS],
               "Requests that failed as the victim of a deadlock.");
    put_metric(out, type, "queue_reorderings_total", deadlock_log_reorderings(),
               "Cycles that this daemon resolved by reordering a queue, with no victim.");
    put_metric(out, type, "extension_waits_total", totals[TOTAL_EXTENSION_WAITS],
               "Waits for a relation-extension slot.");
    put_metric(out, type, "reaped_sessions_total", stats->reaped,
               "Sessions that ended without disconnecting.");
}

static void put_histogram(struct output *out, const struct stats *stats)
{
    static const char *const bounds[WAIT_HISTOGRAM_SIZE] = {"1e-05", "0.0001", "0.001", "0.01",
                                                            "0.1",   "1",      "10",    "+Inf"};
    uint64_t wait_ns = stats->totals[TOTAL_WAIT_NS], count = 0;

    describe(out, "wait_duration_seconds", "histogram", "Waits that have ended, in any way.");
    for (size_t i = 0; i < WAIT_HISTOGRAM_SIZE; i++) {
        count += stats->totals[TOTAL_WAITS + i];
        output_printf(out, "holdfast_wait_duration_seconds_bucket{le=\"%s\"} %" PRIu64 "\n",
                      bounds[i], count);
    }
    output_printf(out, "holdfast_wait_duration_seconds_sum %" PRIu64 ".%09" PRIu64 "\n",
                  wait_ns / 1000000000, wait_ns % 1000000000);
    output_printf(out, "holdfast_wait_duration_seconds_count %" PRIu64 "\n", count);
}

static void put_gauges(struct output *out, const struct stats *stats,
                       const struct geometry *geometry)
{
    const char *type = "gauge";

    put_metric(out, type, "sessions", stats->sessions, "Open sessions.");
    put_metric(out, type, "max_sessions", geometry->max_sessions, "The table's max_sessions.");
    put_metric(out, type, "waiting_sessions", stats->waiting, "Sessions that are waiting.");
    describe(out, "longest_wait_seconds", type, "The age of the oldest wait under way, or 0.");
    output_printf(out, "holdfast_longest_wait_seconds %.3f\n",
                  (double)stats->longest_wait_ms / 1000);
    put_metric(out, type, "locks", stats->locks, "Locks held: one for a session, key and mode.");
    put_metric(out, type, "abandoned_keys", stats->abandoned, "Keys marked as abandoned.");
    put_metric(out, type, "semaphores", stats->semaphores.semaphores,
               "Semaphores that have a holder or a waiter.");
    put_metric(out, type, "permits", stats->semaphores.permits, "Permits held, of any semaphore.");
    put_metric(out, type, "permit_holders", stats->semaphores.holders,
               "Sessions that hold a permit.");
    put_metric(out, type, "permit_waiters", stats->semaphores.waiters,
               "Those of the waiting sessions that wait for permits.");
    put_metric(out, type, "cluster_joined", stats->host_state != HOST_ALONE,
               "1 if this host is in a cluster.");
    put_metric(out, type, "cluster_ready", stats->host_state == HOST_READY,
               "1 if this host can be granted cluster keys.");
    put_metric(out, type, "cluster_keys", stats->cluster_keys,
               "Cluster keys that this host has, held or cached.");
    put_metric(out, type, "cluster_waiters", stats->cluster_waiters,
               "Those of the waiting sessions that wait for this host to be granted a key.");
    put_metric(out, type, "reserved_locks", stats->reserved_locks,
               "The part of max_locks that has been claimed.");
    put_metric(out, type, "max_locks", geometry->max_locks, "The table's max_locks.");
    put_metric(out, type, "reserved_name_bytes", stats->reserved_name_bytes,
               "The part of the room for names that has been claimed.");
    put_metric(out, type, "max_name_bytes", stats->max_name_bytes,
               "The room for names, which follows from max_locks.");
    put_metric(out, type, "table_bytes", stats->table_bytes,
               "The space that the table takes on its file system.");
    put_metric(out, type, "file_system_bytes", stats->file_system_bytes,
               "The size of that file system, or 0 if it has no limit.");
    put_metric(out, type, "file_system_free_bytes", stats->file_system_free_bytes,
               "The space that is left on that file system.");
    put_metric(out, type, "horizon_age_xids", stats->next_xid - stats->horizon,
               "Transaction ids from the horizon to the next id.");
}

void report_metrics(struct query *query)
{
    struct output *out = &query->out;
    struct stats stats;

    stats_take(query, &stats);
    describe(out, "build_info", "gauge", "The daemon's version, in a label. Always 1.");
    output_printf(out, "holdfast_build_info{version=\"" PACKAGE_VERSION "\"} 1\n");
    put_metric(out, "gauge", "start_time_seconds", (uint64_t)query->context->started_s,
               "When the daemon started, since the Unix epoch.");
    put_counters(out, &stats);
    put_histogram(out, &stats);
    put_gauges(out, &stats, &query->table->geometry);
}
