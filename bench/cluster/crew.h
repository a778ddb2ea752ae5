/* Child processes that begin together, and work for a fixed time. */
#ifndef BENCH_CLUSTER_CREW_H
#define BENCH_CLUSTER_CREW_H

#include "bench/cluster/rig.h"

#include <stdatomic.h>

enum {
    CREW_MAX = 16
};

/* In memory that the processes share. */
struct crew {
    const struct rig *rig;
    _Atomic uint32_t arrivals;             /* futex word */
    _Atomic uint32_t phase;                /* futex word */
    _Alignas(64) _Atomic uint64_t guarded; /* for the workers to change under a lock */
    struct crew_tally {
        _Alignas(64) uint64_t operations;
        int64_t longest_wait_ns;
    } tallies[CREW_MAX];
};

typedef void crew_worker(struct crew *crew, unsigned index);

/* Returns when every worker has called crew_ready. */
struct crew *crew_new(const struct rig *rig, unsigned size, crew_worker *worker);

/* Lets them work, and waits for all to end. Returns the seconds that this took. */
double crew_run(struct crew *crew, int64_t duration_ns);

uint64_t crew_operations(const struct crew *crew);
void crew_free(struct crew *crew);

/* For workers. */
void crew_ready(struct crew *crew);
bool crew_goes_on(struct crew *crew);

#endif
