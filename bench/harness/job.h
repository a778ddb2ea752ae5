/*
 * A job is one workload on one peer for one round. Its processes share an arena, which is a file
 * so that a peer's server can map it too and time the loop from the inside.
 */
#ifndef BENCH_HARNESS_JOB_H
#define BENCH_HARNESS_JOB_H

#include "bench/harness/failure.h"
#include "common/clock.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* How long one process of a job waits for another before it gives up. */
#define BENCH_TIMEOUT_NS (300 * SECOND_NS)

enum {
    BENCH_PROCESSES_MAX = 800,
    BENCH_GUARDS = 1000,
    BENCH_OCTAVE_BITS = 4, /* a histogram has 16 bins for each doubling */
    BENCH_BINS = 40 << BENCH_OCTAVE_BITS,
};

enum bench_figure {
    /* From the workers' tallies. */
    FIGURE_COST,    /* nanoseconds an operation, as one process sees it */
    FIGURE_RATE,    /* operations a second, of all processes */
    FIGURE_SLOWEST, /* the least that a process did, over the mean */
    FIGURE_P50,     /* of the recorded waits, in nanoseconds */
    FIGURE_P99,
    FIGURE_LONGEST,
    /* From the kernel, for a job with a rate: the share of the processors' time that is not idle.
     */
    FIGURE_BUSY,
    /* From here, figures that a loop names and stores itself. */
    FIGURE_OWN,
    FIGURE_COUNT = FIGURE_OWN + 7,
};

struct bench_job {
    int loop;
    uint32_t processes;
    uint32_t keys;
    int64_t duration_ns;
    uint64_t operations; /* if not 0, each process does this many, however long that takes */
    double rate;         /* if not 0, the requests a second that the processes offer together */
};

/* What one process did. The runner reads it once the process has ended. */
struct bench_tally {
    _Alignas(64) uint64_t operations;
    int64_t began_ns, ended_ns;
    uint64_t writes;    /* guards that it advanced */
    uint64_t overlaps;  /* times that it met a conflicting holder */
    int64_t longest_ns; /* of the waits */
    uint32_t waits[BENCH_BINS];
};

/* A job with a rate is measured from then on, once the rush at the gate has died down. */
static inline int64_t bench_settled_ns(const struct bench_job *job, int64_t deadline_ns)
{
    return deadline_ns - job->duration_ns + job->duration_ns / 5;
}

/* The values of the gate, in order. */
enum bench_phase {
    PHASE_PREPARING,
    PHASE_MEASURING,
    PHASE_LEAVING,
};

struct bench_arena {
    struct bench_job job;
    _Atomic uint32_t arrivals; /* futex word: at the gate, over all phases */
    _Atomic uint32_t gate;     /* futex word */
    int64_t deadline_ns;       /* written before the gate opens */
    double figures[FIGURE_COUNT];

    /* For loops whose processes take turns. */
    _Alignas(64) _Atomic uint32_t turn; /* futex word */
    _Atomic int64_t stamp_ns;
    _Atomic uint64_t argument;

    /* What the locks protect. A version is odd while a writer is inside. */
    struct bench_guard {
        _Alignas(64) _Atomic uint64_t version;
    } guards[BENCH_GUARDS];

    struct bench_tally tallies[BENCH_PROCESSES_MAX];
};

/* One process's part in a job. */
struct bench_worker {
    struct bench_arena *arena;
    const char *arena_path;
    const char *address; /* where the peer is */
    struct bench_job job;
    uint32_t index;
    struct bench_tally *tally;
};

static inline struct bench_worker bench_worker_in(struct bench_arena *arena, const char *path,
                                                  uint32_t index)
{
    return (struct bench_worker){arena, path, NULL, arena->job, index, &arena->tallies[index]};
}

static inline void bench_sleep_us(long microseconds)
{
    nanosleep(&(struct timespec){microseconds / 1000000, microseconds % 1000000 * 1000}, NULL);
}

/* Sleeps while *word is seen, for less than a second. */
static inline void bench_sleep_on(_Atomic uint32_t *word, uint32_t seen, long milliseconds)
{
    syscall(SYS_futex, word, FUTEX_WAIT, seen,
            &(struct timespec){.tv_nsec = milliseconds * 1000000});
}

static inline void bench_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}

static inline void bench_announce(_Atomic uint32_t *word, uint32_t value)
{
    atomic_store(word, value);
    bench_wake(word);
}

/* Waits until *word is at least value, and returns what it is. */
static inline uint32_t bench_await(_Atomic uint32_t *word, uint32_t value)
{
    int64_t deadline_ns = clock_now_ns() + BENCH_TIMEOUT_NS;
    uint32_t seen;

    while ((seen = atomic_load(word)) < value) {
        if (clock_now_ns() > deadline_ns)
            bench_fail("another process of the job has stalled");
        bench_sleep_on(word, seen, 999);
    }
    return seen;
}

/* Waits for all processes, so that nobody's set-up or tear-down disturbs another's timing. */
static inline void bench_enter(const struct bench_worker *worker, enum bench_phase phase)
{
    struct bench_arena *arena = worker->arena;

    if (atomic_fetch_add(&arena->arrivals, 1) + 1 == worker->job.processes * phase)
        bench_wake(&arena->arrivals);
    bench_await(&arena->gate, phase);
}

static inline void bench_record_wait(struct bench_tally *tally, int64_t wait_ns)
{
    uint64_t value = wait_ns > 0 ? (uint64_t)wait_ns : 0;
    int shift = 63 - __builtin_clzll(value | 1U << BENCH_OCTAVE_BITS) - BENCH_OCTAVE_BITS;
    uint64_t bin = ((uint64_t)shift << BENCH_OCTAVE_BITS) + (value >> shift);

    tally->waits[bin < BENCH_BINS ? bin : BENCH_BINS - 1]++;
    if (wait_ns > tally->longest_ns)
        tally->longest_ns = wait_ns;
}

/* The least wait that falls in a bin. */
static inline uint64_t bench_bin_floor_ns(unsigned bin)
{
    unsigned shift = bin >> BENCH_OCTAVE_BITS ? (bin >> BENCH_OCTAVE_BITS) - 1 : 0;

    return (uint64_t)(bin - (shift << BENCH_OCTAVE_BITS)) << shift;
}

#endif
