/* How soon a wait ends when its holder is killed, or is part of a deadlock. Two processes take
 * turns. */
#ifndef BENCH_LOOPS_RESCUE_H
#define BENCH_LOOPS_RESCUE_H

#include "bench/harness/site.h"
#include "bench/loops/kinds.h"

#include <signal.h>
#include <sys/wait.h>

enum {
    /* Long enough for a waiter to fall asleep, and for a detector to finish checking it. */
    SETTLE_US = 10000,
};

static inline void turn_pass(struct bench_arena *arena)
{
    atomic_fetch_add(&arena->turn, 1);
    bench_wake(&arena->turn);
}

/* Waits for the other process. *turn counts the turns of both. */
static inline void turn_meet(struct bench_arena *arena, uint32_t *turn)
{
    turn_pass(arena);
    *turn += 2;
    bench_await(&arena->turn, *turn);
}

/* Both ask, and the first process decides for both. */
static inline bool another_trial(const struct bench_worker *worker, uint64_t trial, uint32_t *turn)
{
    struct bench_arena *arena = worker->arena;

    turn_meet(arena, turn);
    if (worker->index == 0) {
        atomic_store(&arena->stamp_ns, 0);
        atomic_store(&arena->argument, worker->job.operations
                                           ? trial < worker->job.operations
                                           : trial == 0 || clock_now_ns() < arena->deadline_ns);
    }
    turn_meet(arena, turn);
    return atomic_load(&arena->argument);
}

/* Records the time since the other's stamp. Without one, the wait should not have ended. */
static inline void record_rescue(const struct bench_worker *worker)
{
    int64_t now_ns = clock_now_ns(), stamp_ns = atomic_load(&worker->arena->stamp_ns);

    if (stamp_ns)
        bench_record_wait(worker->tally, now_ns - stamp_ns);
    else
        worker->tally->overlaps++;
}

/* Each takes its own key and then the other's. lock_unless_victim says whether it got the key. */
LOOP void loop_deadlock(const struct locker *locker, void *client,
                        const struct bench_worker *worker,
                        bool (*lock_unless_victim)(void *client, struct lock_key key))
{
    struct lock_key mine = locker->key(KEY_ID, worker->index);
    struct lock_key theirs = locker->key(KEY_ID, !worker->index);
    uint32_t turn = 0;

    bench_enter(worker, PHASE_MEASURING);
    for (uint64_t trial = 0; another_trial(worker, trial, &turn); trial++) {
        locker->lock(client, mine, LOCK_EXCLUSIVE);
        turn_meet(worker->arena, &turn);
        if (worker->index == 1) {
            bench_sleep_us(SETTLE_US);
            atomic_store(&worker->arena->stamp_ns, clock_now_ns());
        }
        if (lock_unless_victim(client, theirs))
            locker->unlock(client, theirs, LOCK_EXCLUSIVE);
        else
            record_rescue(worker);
        locker->unlock(client, mine, LOCK_EXCLUSIVE);
    }
    bench_enter(worker, PHASE_LEAVING);
}

/* Forks a holder, lets the other process queue behind it, and kills it. */
LOOP void kill_holder(const struct locker *locker, const struct bench_worker *worker, uint32_t turn)
{
    pid_t holder = bench_fork(SIGKILL);

    if (holder == 0) {
        locker->lock(locker->open(worker), locker->key(KEY_ID, 0), LOCK_EXCLUSIVE);
        turn_pass(worker->arena);
        sleep(BENCH_TIMEOUT_NS / SECOND_NS);
        _exit(0);
    }
    if (holder < 0)
        bench_fail("there is no holder to kill");
    bench_await(&worker->arena->turn, turn + 1);
    bench_sleep_us(SETTLE_US);
    atomic_store(&worker->arena->stamp_ns, clock_now_ns());
    kill(holder, SIGKILL);
    waitpid(holder, NULL, 0);
}

LOOP void loop_kill(const struct locker *locker, const struct bench_worker *worker)
{
    void *waiter = worker->index == 1 ? locker->open(worker) : NULL;
    struct lock_key key = locker->key(KEY_ID, 0);
    uint32_t turn = 0;

    bench_enter(worker, PHASE_MEASURING);
    for (uint64_t trial = 0; another_trial(worker, trial, &turn); trial++, turn++) {
        if (waiter == NULL) {
            kill_holder(locker, worker, turn);
            continue;
        }
        bench_await(&worker->arena->turn, turn + 1);
        locker->lock(waiter, key, LOCK_EXCLUSIVE);
        record_rescue(worker);
        locker->unlock(waiter, key, LOCK_EXCLUSIVE);
    }
    bench_enter(worker, PHASE_LEAVING);
    if (waiter != NULL)
        locker->close(waiter);
}

#endif
