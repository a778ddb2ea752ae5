/* The loops for semaphores. The locker takes and gives one of a key's BENCH_PERMITS permits. */
#ifndef BENCH_LOOPS_PERMITS_H
#define BENCH_LOOPS_PERMITS_H

#include "bench/loops/kinds.h"

enum {
    BENCH_PERMITS = 3,
    SLEEPER_US = 1000, /* under each permit */
};

/*
 * A permit is in use from the return of the call that took it until the call that gives it back.
 * The first guard counts those who use one, and arena->argument adds up their time.
 */
LOOP void loop_sleepers(const struct locker *locker, void *client,
                        const struct bench_worker *worker)
{
    struct bench_arena *arena = worker->arena;
    struct lock_key key = locker->key(KEY_ID, 0);

    bench_enter(worker, PHASE_MEASURING);
    worker->tally->began_ns = clock_now_ns();
    do {
        locker->lock(client, key, LOCK_EXCLUSIVE);

        int64_t from_ns = earlier(clock_now_ns(), arena->deadline_ns);

        worker->tally->overlaps += atomic_fetch_add(&arena->guards[0].version, 1) >= BENCH_PERMITS;
        bench_sleep_us(SLEEPER_US);
        atomic_fetch_sub(&arena->guards[0].version, 1);
        worker->tally->ended_ns = earlier(clock_now_ns(), arena->deadline_ns);
        locker->unlock(client, key, LOCK_EXCLUSIVE);
        arena->argument += (uint64_t)(worker->tally->ended_ns - from_ns);
        worker->tally->operations += from_ns < arena->deadline_ns;
    } while (worker->tally->ended_ns < arena->deadline_ns);
    bench_enter(worker, PHASE_LEAVING);
    if (worker->index == 0)
        arena->figures[FIGURE_IN_USE] =
            (double)arena->argument / BENCH_PERMITS / (double)worker->job.duration_ns;
}

LOOP void loop_permits(const struct locker *locker, void *client, const struct bench_worker *worker)
{
    if (worker->job.loop == LOOP_SLEEPERS)
        loop_sleepers(locker, client, worker);
    else
        loop_cycle(locker, client, worker,
                   (struct cycle){KEY_ID, LOCK_EXCLUSIVE, 0, CYCLE_KEYS - 1, 1});
}

#endif
