/* The entry to every loop that needs nothing but a locker. */
#ifndef BENCH_LOOPS_ALL_H
#define BENCH_LOOPS_ALL_H

#include "bench/loops/contention.h"
#include "bench/loops/crowds.h"
#include "bench/loops/rescue.h"

#include <stdio.h>

enum {
    SPIKE_PERIOD = 1000
};

LOOP void loop_names(const struct locker *locker, void *client, const struct bench_worker *worker)
{
    char names[CYCLE_KEYS][32];

    for (int i = 0; i < CYCLE_KEYS; i++)
        snprintf(names[i], sizeof names[i], "invoice/%0*d", NAME_BYTES - 8, i);
    loop_cycle(
        locker, client, worker,
        (struct cycle){KEY_NAME, LOCK_EXCLUSIVE, (uintptr_t)names, CYCLE_KEYS - 1, sizeof *names});
}

LOOP void loop_spikes(const struct locker *locker, void *client, const struct bench_worker *worker,
                      uint64_t stride)
{
    uint64_t small_locks = (uint64_t)(SPIKE_PERIOD - 1) * worker->job.keys;
    int64_t small_ns = 0;

    transact_apart(locker, client, KEY_ID, SPIKE_KEYS, stride, 1);

    struct meter meter = meter_start(worker, small_locks + SPIKE_KEYS);
    while (meter_next(&meter)) {
        for (uint64_t n = meter.batch; n > 0; n--) {
            small_ns -= clock_now_ns();
            transact(locker, client, KEY_ID, worker->job.keys, SPIKE_PERIOD - 1);
            small_ns += clock_now_ns();
            transact_apart(locker, client, KEY_ID, SPIKE_KEYS, stride, 1);
        }
    }
    worker->arena->figures[FIGURE_SMALL] = (double)small_ns / (double)(meter.done * small_locks);
    meter_finish(&meter, worker);
}

LOOP void loop_any(const struct locker *locker, const struct bench_worker *worker)
{
    if (worker->job.loop < LOOP_MORE) {
        loop_basic(locker, worker);
        return;
    }

    void *client = locker->open(worker);
    switch (worker->job.loop) {
    case LOOP_NAMES:
        loop_names(locker, client, worker);
        break;
    case LOOP_HELD:
        locker->lock(client, locker->key(KEY_ID, 0), LOCK_EXCLUSIVE);
        loop_cycle(locker, client, worker, (struct cycle){KEY_ID, LOCK_EXCLUSIVE, 0, 0, 0});
        locker->unlock(client, locker->key(KEY_ID, 0), LOCK_EXCLUSIVE);
        break;
    case LOOP_NEW_KEYS:
        loop_cycle(locker, client, worker,
                   (struct cycle){KEY_ID, LOCK_EXCLUSIVE, 0, UINT64_MAX, 1});
        break;
    case LOOP_SCATTERED_KEYS:
        loop_cycle(locker, client, worker,
                   (struct cycle){KEY_ID, LOCK_EXCLUSIVE, 0, UINT64_MAX, SCATTER_STRIDE});
        break;
    case LOOP_SPIKES:
    case LOOP_SCATTERED_SPIKES:
        if (locker->begin == NULL)
            bench_fail("this peer has no transactions");
        loop_spikes(locker, client, worker, worker->job.loop == LOOP_SPIKES ? 1 : SCATTER_STRIDE);
        break;
    case LOOP_ONE_RELATION:
        spread_out(worker);
        loop_cycle(locker, client, worker, (struct cycle){KEY_RELATION, LOCK_WEAK, 0, 0, 0});
        break;
    case LOOP_ONE_SHARED:
        spread_out(worker);
        loop_cycle(locker, client, worker, (struct cycle){KEY_ID, LOCK_SHARED, 0, 0, 0});
        break;
    case LOOP_MIX:
        loop_mix(locker, client, worker);
        break;
    case LOOP_CROWD:
    case LOOP_SERVER:
    case LOOP_IO:
        loop_crowd(locker, client, worker);
        break;
    default:
        bench_fail("this peer cannot run the workload");
    }
    locker->close(client);
}

LOOP void loop_connect(const struct locker *locker, const struct bench_worker *worker)
{
    locker->close(locker->open(worker));

    struct meter meter = meter_start(worker, 1);
    while (meter_next(&meter)) {
        for (uint64_t n = meter.batch; n > 0; n--)
            locker->close(locker->open(worker));
    }
    meter_finish(&meter, worker);
}

/* loop_any, and the loops that cannot run inside a server. */
LOOP void loop_any_client(const struct locker *locker, const struct bench_worker *worker)
{
    if (worker->job.loop == LOOP_CONNECT)
        loop_connect(locker, worker);
    else if (worker->job.loop == LOOP_KILL)
        loop_kill(locker, worker);
    else
        loop_any(locker, worker);
}

#endif
