/* Many processes on zipfian keys, with half of the requests shared. Each wait is recorded. */
#ifndef BENCH_LOOPS_CROWDS_H
#define BENCH_LOOPS_CROWDS_H

#include "bench/loops/contention.h"

#include <math.h>

#define ZIPF_EXPONENT 0.99

enum {
    CROWD_WORK_NS = 2000,
    CROWD_IO_US = 100,
};

struct zipf {
    uint32_t count;
    uint32_t bounds[BENCH_GUARDS]; /* the cumulative distribution, scaled to 32 bits */
};

static inline void zipf_init(struct zipf *zipf, uint32_t count)
{
    double total = 0, sum = 0;

    zipf->count = count;
    for (uint32_t rank = 1; rank <= count; rank++)
        total += pow(rank, -ZIPF_EXPONENT);
    for (uint32_t rank = 1; rank <= count; rank++) {
        sum += pow(rank, -ZIPF_EXPONENT);
        zipf->bounds[rank - 1] = (uint32_t)(sum / total * UINT32_MAX);
    }
}

static inline uint32_t zipf_draw(const struct zipf *zipf, uint64_t *random)
{
    uint32_t point = random_next(random), first = 0;

    for (uint32_t left = zipf->count; left > 1; left -= left / 2)
        first += zipf->bounds[first + left / 2 - 1] < point ? left / 2 : 0;
    return first;
}

/* Takes a lock, works or sleeps under it, and releases it. Returns when the work ended. */
LOOP int64_t crowd_request(const struct locker *locker, void *client,
                           const struct bench_worker *worker, uint32_t number, bool write,
                           int64_t recorded_from_ns)
{
    enum lock_mode mode = write ? LOCK_EXCLUSIVE : LOCK_SHARED;
    struct lock_key key = locker->key(KEY_ID, number);
    int64_t asked_ns = clock_now_ns(), now_ns;

    locker->lock(client, key, mode);

    int64_t granted_ns = clock_now_ns();
    uint64_t seen = guard_enter(worker, number, write);

    if (granted_ns >= recorded_from_ns)
        bench_record_wait(worker->tally, granted_ns - asked_ns);
    if (worker->job.loop == LOOP_IO)
        bench_sleep_us(CROWD_IO_US);
    do {
        now_ns = clock_now_ns();
    } while (now_ns - granted_ns < CROWD_WORK_NS);
    guard_leave(worker, number, write, seen);
    locker->unlock(client, key, mode);
    return now_ns;
}

/*
 * Counts only the operations that end by the deadline, but records the waits that outlast it too,
 * so that a process that starves to the end shows in both. In a job with a rate, a process sleeps
 * before each request, for a random time of up to twice the mean that gives this rate.
 */
LOOP void loop_crowd(const struct locker *locker, void *client, const struct bench_worker *worker)
{
    const struct bench_job *job = &worker->job;
    struct bench_tally *tally = worker->tally;
    uint64_t random = random_seed(worker->index), limit = job->operations;
    uint32_t pause_us = job->rate > 0 ? (uint32_t)(2e6 * job->processes / job->rate) : 0;
    struct zipf zipf = {0};

    zipf_init(&zipf, job->keys);
    lock_and_unlock(locker, client, KEY_ID, zipf_draw(&zipf, &random), LOCK_EXCLUSIVE);
    bench_enter(worker, PHASE_MEASURING);

    int64_t deadline_ns = limit ? INT64_MAX : worker->arena->deadline_ns;
    int64_t now_ns = clock_now_ns();
    int64_t began_ns = job->rate > 0 && !limit ? bench_settled_ns(job, deadline_ns) : now_ns;

    while (now_ns < deadline_ns && (!limit || tally->operations < limit)) {
        if (pause_us > 0)
            bench_sleep_us(random_below(&random, pause_us));

        uint32_t number = zipf_draw(&zipf, &random);

        now_ns = crowd_request(locker, client, worker, number, random_below(&random, 2), began_ns);
        tally->operations += now_ns >= began_ns && now_ns < deadline_ns;
    }
    tally->began_ns = began_ns;
    tally->ended_ns = limit ? now_ns : deadline_ns;
    bench_enter(worker, PHASE_LEAVING);
}

#endif
