/*
 * Runs workloads on peers in interleaved rounds. A machine's speed drifts, and this way it does so
 * for all alike. A result is the median of the rounds.
 */
#ifndef BENCH_HARNESS_PLAN_H
#define BENCH_HARNESS_PLAN_H

#include "bench/harness/runner.h"

enum {
    PLAN_ROUNDS_MAX = 99,
    PLAN_BUSY_PERCENT = 85,
};

struct workload {
    const char *name;
    const char *peers; /* the names of those that take part, between spaces */
    int loop;
    uint32_t keys;
    uint32_t processes;  /* 0: one */
    uint32_t length;     /* how many times the plan's duration it needs; 0: once */
    uint32_t rounds;     /* it takes part in only so many, the last; 0: all */
    uint64_t operations; /* as in struct bench_job */
    uint32_t load;       /* if not 0, its rate is so many percent of the plan's */
};

struct plan {
    const struct workload *workloads;
    size_t workload_count;
    struct bench_peer *const *peers;
    size_t peer_count;
    uint32_t rounds;
    int64_t duration_ns; /* of one job */
    uint64_t operations; /* if not 0, replaces every duration and count */
    /*
     * Requests a second at a load of 100. If it is 0, plan_run finds the rate at which the peer
     * named pacer keeps the machine PLAN_BUSY_PERCENT busy.
     */
    double rate;
    const char *pacer;
    /* If not NULL, is told of each job that has ended. */
    void (*progress)(const struct workload *workload, const struct bench_peer *peer, uint32_t round,
                     const double *figures);
    double (*samples)[FIGURE_COUNT]; /* plan_run allocates them, and the caller frees them */
};

/* One figure of one workload on one peer. */
struct reading {
    const char *workload, *peer;
    int figure;
};

/* Whether word is in a list that spaces or commas divide. */
bool list_has(const char *list, const char *word);

/*
 * Starts the peers that are needed and not yet running, runs the jobs and cleans up. Stops at the
 * first job that goes wrong, and says which. A fatal signal takes effect after the clean-up.
 */
enum bench_outcome plan_run(struct plan *plan);

/* Both are NaN for what was not measured. A ratio is that of two medians; below may be all zero. */
double plan_median(const struct plan *plan, struct reading reading);
double plan_ratio(const struct plan *plan, struct reading above, struct reading below);

/* The greatest figure of any round, or NaN. */
double plan_greatest(const struct plan *plan, struct reading reading);

#endif
