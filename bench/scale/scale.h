/*
 * Workloads that time one operation beside N of something, where N is job.keys. Each starts a
 * daemon of its own, since it needs other settings, restarts it, or leaves it unlike a new one.
 */
#ifndef BENCH_SCALE_SCALE_H
#define BENCH_SCALE_SCALE_H

#include "bench/harness/peer.h"
#include "bench/loops/kinds.h"

enum {
    /* cycles.c */
    SCALE_HARD_CYCLES = LOOP_SCALE,
    SCALE_SOFT_CYCLES,
    SCALE_NESTED_CYCLES,
    SCALE_PERMIT_CYCLES,
    SCALE_CHURN,
    SCALE_CHAIN,
    /* upkeep.c */
    SCALE_REAP,
    SCALE_PLAIN_SESSIONS,
    SCALE_KEPT_SESSIONS,
    SCALE_ADOPTED_SESSIONS,
    SCALE_MARKS,
    SCALE_LISTINGS,
    /* neighbours.c */
    SCALE_ONCE_BUSY,
    SCALE_IDLE_PROCESSES,
    SCALE_FULL_TABLE,
    /* sessions.c */
    SCALE_WAITING_SESSIONS,
    SCALE_OPENING,
    SCALE_FORK,
};

/* All in nanoseconds. */
enum {
    FIGURE_TIME = FIGURE_OWN, /* of the operation that the workload is named for */
    FIGURE_CONNECT,
    FIGURE_DAEMON_CPU, /* for each operation, or in each second if the daemon is idle */
    FIGURE_VERIFY,
};

/* In place of the last three, for the workloads of sessions.c. */
enum {
    FIGURE_FURTHER =
        FIGURE_TIME + 1, /* nanoseconds, for a session that is not its process's first */
    FIGURE_THREADS,
    FIGURE_DESCRIPTORS,
    FIGURE_PRIVATE_EACH, /* bytes for each session */
};

/* A count of operations that is given in place of a time also limits N, for a quick trial. */
static inline uint32_t scale_size(uint32_t keys, uint64_t operations)
{
    return operations != 0 && operations < keys ? (uint32_t)operations : keys;
}

extern struct bench_peer scale_peer;

#endif
