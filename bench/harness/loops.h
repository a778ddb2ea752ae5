/*
 * The timed loops of one process, written once for every peer. Each is inlined into a caller that
 * passes a constant locker, so the compiler resolves and inlines the locker's functions: what runs
 * is a plain loop around the peer's own calls.
 */
#ifndef BENCH_HARNESS_LOOPS_H
#define BENCH_HARNESS_LOOPS_H

#include "bench/harness/meter.h"

#define LOOP static inline __attribute__((always_inline))

/* For that caller. Left to itself, the compiler stops inlining once a function has grown large. */
#define LOOP_HOST __attribute__((flatten))

enum key_kind {
    KEY_ID,
    KEY_NAME,
    KEY_RELATION,
};

enum lock_mode {
    LOCK_WEAK, /* what a reader takes on a relation */
    LOCK_SHARED,
    LOCK_EXCLUSIVE,
};

/* In the peer's own form. */
struct lock_key {
    uint64_t words[2];
};

/* A peer's locks. Every function succeeds or ends the worker. */
struct locker {
    void *(*open)(const struct bench_worker *worker);
    void (*close)(void *client);
    /* For KEY_NAME, number is the address of NAME_BYTES bytes. */
    struct lock_key (*key)(enum key_kind kind, uint64_t number);
    void (*lock)(void *client, struct lock_key key, enum lock_mode mode);
    /* Always of the latest lock that is still held. */
    void (*unlock)(void *client, struct lock_key key, enum lock_mode mode);
    /* If the peer has transactions: commit releases all that lock took since begin. */
    void (*begin)(void *client);
    void (*commit)(void *client);
};

enum {
    LOOP_IDS,          /* lock and unlock, cycling over CYCLE_KEYS ids */
    LOOP_TRANSACTIONS, /* of job.keys exclusive locks */
    LOOP_PARTITIONS,   /* transactions of job.keys weak relation locks */
    LOOP_AFTER_SPIKE,  /* transactions of job.keys locks, before and after one of SPIKE_KEYS */
    LOOP_MEMORY,       /* see memory.h */
    LOOP_MORE,         /* other programs number theirs from here */
};

enum {
    FIGURE_BEFORE = FIGURE_OWN,
    FIGURE_AFTER,
};

enum {
    CYCLE_KEYS = 64,
    NAME_BYTES = 20,
    SPIKE_KEYS = 10000,
};

/* The key of a peer that has no form of its own. */
static inline struct lock_key plain_key(enum key_kind kind, uint64_t number)
{
    return (struct lock_key){{number, kind}};
}

LOOP void lock_and_unlock(const struct locker *locker, void *client, enum key_kind kind,
                          uint64_t number, enum lock_mode mode)
{
    struct lock_key key = locker->key(kind, number);

    locker->lock(client, key, mode);
    locker->unlock(client, key, mode);
}

/* Repetition n takes the key first + (n & mask) * stride. */
struct cycle {
    enum key_kind kind;
    enum lock_mode mode;
    uint64_t first, mask, stride;
};

LOOP void loop_cycle(const struct locker *locker, void *client, const struct bench_worker *worker,
                     struct cycle cycle)
{
    for (uint64_t n = 0; n < CYCLE_KEYS; n++) {
        lock_and_unlock(locker, client, cycle.kind, cycle.first + (n & cycle.mask) * cycle.stride,
                        cycle.mode);
    }
    struct meter meter = meter_start(worker, 1);
    while (meter_next(&meter)) {
        for (uint64_t n = meter.done, end = n + meter.batch; n < end; n++) {
            lock_and_unlock(locker, client, cycle.kind,
                            cycle.first + (n & cycle.mask) * cycle.stride, cycle.mode);
        }
    }
    meter_finish(&meter, worker);
}

LOOP void transact_apart(const struct locker *locker, void *client, enum key_kind kind,
                         uint32_t keys, uint64_t stride, uint64_t count)
{
    for (; count > 0; count--) {
        locker->begin(client);
        for (uint32_t n = 0; n < keys; n++) {
            locker->lock(client, locker->key(kind, n * stride),
                         kind == KEY_RELATION ? LOCK_WEAK : LOCK_EXCLUSIVE);
        }
        locker->commit(client);
    }
}

LOOP void transact(const struct locker *locker, void *client, enum key_kind kind, uint32_t keys,
                   uint64_t count)
{
    transact_apart(locker, client, kind, keys, 1, count);
}

LOOP void loop_transactions(const struct locker *locker, void *client,
                            const struct bench_worker *worker, enum key_kind kind)
{
    transact(locker, client, kind, worker->job.keys, 1);

    struct meter meter = meter_start(worker, worker->job.keys);
    while (meter_next(&meter))
        transact(locker, client, kind, worker->job.keys, meter.batch);
    meter_finish(&meter, worker);
}

/* Whatever the peer puts off until after the large transaction counts against it. */
LOOP void loop_after_spike(const struct locker *locker, void *client,
                           const struct bench_worker *worker)
{
    uint32_t keys = worker->job.keys;
    struct meter meter;

    transact(locker, client, KEY_ID, keys, 1);
    bench_enter(worker, PHASE_MEASURING);
    for (int figure = FIGURE_BEFORE; figure <= FIGURE_AFTER; figure++) {
        if (figure == FIGURE_AFTER)
            transact(locker, client, KEY_ID, SPIKE_KEYS, 1);
        meter = meter_until(worker, keys, clock_now_ns() + worker->job.duration_ns / 2);
        while (meter_next(&meter))
            transact(locker, client, KEY_ID, keys, meter.batch);
        worker->arena->figures[figure] = meter_cost(&meter);
    }
    meter_finish(&meter, worker);
}

/* Runs the worker's job, which must be one of the loops above. */
LOOP void loop_basic(const struct locker *locker, const struct bench_worker *worker)
{
    void *client = locker->open(worker);
    int loop = worker->job.loop;

    if (loop == LOOP_IDS) {
        loop_cycle(locker, client, worker,
                   (struct cycle){KEY_ID, LOCK_EXCLUSIVE, 0, CYCLE_KEYS - 1, 1});
    } else if (loop == LOOP_TRANSACTIONS && locker->begin != NULL) {
        loop_transactions(locker, client, worker, KEY_ID);
    } else if (loop == LOOP_PARTITIONS && locker->begin != NULL) {
        loop_transactions(locker, client, worker, KEY_RELATION);
    } else if (loop == LOOP_AFTER_SPIKE && locker->begin != NULL) {
        loop_after_spike(locker, client, worker);
    } else {
        bench_fail("this peer cannot run the workload");
    }
    locker->close(client);
}

#endif
