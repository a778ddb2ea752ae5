/* Sums over the whole table, for the status and the metrics. They are read while it changes. */
#ifndef DAEMON_REPORT_STATS_H
#define DAEMON_REPORT_STATS_H

#include "daemon/report/semaphores.h"
#include "daemon/report/standing.h"

/* In the order of struct counters. */
enum total {
    TOTAL_GRANTS,
    TOTAL_FAST_GRANTS,
    TOTAL_TIMEOUTS,
    TOTAL_DEADLOCKS,
    TOTAL_CANCELS,
    TOTAL_EXTENSION_WAITS,
    TOTAL_WAIT_NS,
    TOTAL_WAITS, /* the first of WAIT_HISTOGRAM_SIZE */
    TOTAL_COUNT = TOTAL_WAITS + WAIT_HISTOGRAM_SIZE,
};

struct stats {
    uint64_t sessions, waiting;
    uint64_t locks, abandoned;
    struct semaphore_totals semaphores;
    enum host_state host_state;
    uint64_t cluster_keys, cluster_waiters;
    uint64_t reserved_locks, reserved_name_bytes; /* what sessions have claimed of the pools */
    uint64_t max_name_bytes;
    uint64_t table_bytes; /* that the file takes up, without its holes */
    uint64_t file_system_bytes, file_system_free_bytes; /* 0 where there is no limit */
    int64_t longest_wait_ms;
    uint64_t next_xid, horizon;
    uint32_t horizon_slot;
    uint64_t reaped;
    uint64_t totals[TOTAL_COUNT]; /* for one table, never less than in earlier stats */
    uint64_t waits;               /* the histogram's sum */
};

void stats_take(struct query *query, struct stats *out);

/*
 * Counts locks and abandoned keys. If held is not NULL, it has an entry for each slot, and gets the
 * locks of each added.
 */
void stats_count_locks(const struct table *table, struct stats *stats, uint32_t *held);

#endif
