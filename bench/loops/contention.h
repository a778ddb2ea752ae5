/* Loops in which processes conflict. Each checks that the locks keep them apart. */
#ifndef BENCH_LOOPS_CONTENTION_H
#define BENCH_LOOPS_CONTENTION_H

#include "bench/loops/kinds.h"
#include "bench/loops/random.h"

#include <sched.h>

enum {
    /* Passing a guard between cores costs more than an extension lock, so few of them have one. */
    EXTENSION_GUARD_STRIDE = 16,
};

/* Spreads the processes over the processors, which the scheduler can take most of a job to do. */
static inline void spread_out(const struct bench_worker *worker)
{
    cpu_set_t allowed, chosen;

    if (sched_getaffinity(0, sizeof allowed, &allowed))
        return;

    int skip = (int)worker->index % CPU_COUNT(&allowed);
    CPU_ZERO(&chosen);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && skip-- == 0)
            CPU_SET(cpu, &chosen);
    }
    sched_setaffinity(0, sizeof chosen, &chosen);
}

/*
 * A holder passes through its key's guard. The accesses are relaxed, and a write is a load and then
 * a store, so only the lock under test orders them. Readers write nothing.
 */
static inline uint64_t guard_enter(const struct bench_worker *worker, uint32_t key, bool write)
{
    _Atomic uint64_t *version = &worker->arena->guards[key].version;
    uint64_t seen = atomic_load_explicit(version, memory_order_relaxed);

    if (seen % 2)
        worker->tally->overlaps++;
    if (write)
        atomic_store_explicit(version, ++seen, memory_order_relaxed);
    return seen;
}

static inline void guard_leave(const struct bench_worker *worker, uint32_t key, bool write,
                               uint64_t seen)
{
    _Atomic uint64_t *version = &worker->arena->guards[key].version;

    if (atomic_load_explicit(version, memory_order_relaxed) != seen)
        worker->tally->overlaps++;
    if (write) {
        atomic_store_explicit(version, seen + 1, memory_order_relaxed);
        worker->tally->writes++;
    }
}

LOOP void loop_mix(const struct locker *locker, void *client, const struct bench_worker *worker)
{
    uint64_t random = random_seed(worker->index);

    spread_out(worker);
    lock_and_unlock(locker, client, KEY_ID, 0, LOCK_SHARED);

    struct meter meter = meter_start(worker, 1);
    while (meter_next(&meter)) {
        for (uint64_t n = meter.batch; n > 0; n--) {
            struct lock_key key = locker->key(KEY_ID, 0);
            bool write = random_below(&random, 10) == 0;
            enum lock_mode mode = write ? LOCK_EXCLUSIVE : LOCK_SHARED;

            locker->lock(client, key, mode);
            guard_leave(worker, 0, write, guard_enter(worker, 0, write));
            locker->unlock(client, key, mode);
        }
    }
    meter_finish(&meter, worker);
}

/* extender's lock and unlock are the peer's extension locks. */
LOOP void loop_extension(const struct locker *extender, void *client,
                         const struct bench_worker *worker)
{
    uint64_t random = random_seed(worker->index);
    uint32_t relations = worker->job.keys;

    spread_out(worker);
    for (uint32_t relation = 0; relation < relations; relation++)
        lock_and_unlock(extender, client, KEY_RELATION, relation, LOCK_EXCLUSIVE);

    struct meter meter = meter_start(worker, 1);
    while (meter_next(&meter)) {
        for (uint64_t n = meter.batch; n > 0; n--) {
            uint32_t relation = random_below(&random, relations);
            struct lock_key key = extender->key(KEY_RELATION, relation);

            extender->lock(client, key, LOCK_EXCLUSIVE);
            if (relation % EXTENSION_GUARD_STRIDE == 0)
                guard_leave(worker, relation, true, guard_enter(worker, relation, true));
            extender->unlock(client, key, LOCK_EXCLUSIVE);
        }
    }
    meter_finish(&meter, worker);
}

#endif
