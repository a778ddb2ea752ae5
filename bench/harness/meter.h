/* Times a loop in batches, which grow until reading the clock between them costs nothing. */
#ifndef BENCH_HARNESS_METER_H
#define BENCH_HARNESS_METER_H

#include "bench/harness/job.h"

enum {
    METER_BATCH_NS = 50000 /* a clock read takes a thousandth of this */
};

struct meter {
    int64_t began_ns, now_ns, deadline_ns;
    uint64_t weight; /* operations in one repetition */
    uint64_t limit;  /* repetitions, or 0 to go by the deadline */
    uint64_t done;   /* repetitions before this batch */
    uint64_t batch;  /* repetitions to make now */
};

static inline struct meter meter_until(const struct bench_worker *worker, uint64_t weight,
                                       int64_t deadline_ns)
{
    int64_t now_ns = clock_now_ns();

    return (struct meter){
        .began_ns = now_ns,
        .now_ns = now_ns,
        .deadline_ns = deadline_ns,
        .weight = weight,
        .limit = (worker->job.operations + weight - 1) / weight,
    };
}

/* Waits for the job to begin, and meters the whole of it. */
static inline struct meter meter_start(const struct bench_worker *worker, uint64_t weight)
{
    bench_enter(worker, PHASE_MEASURING);
    return meter_until(worker, weight, worker->arena->deadline_ns);
}

/* Ends a batch. True if there is another, as there is at least once. */
static inline bool meter_next(struct meter *meter)
{
    int64_t before_ns = meter->now_ns;

    meter->now_ns = clock_now_ns();
    meter->done += meter->batch;
    if (meter->limit)
        meter->batch = meter->limit - meter->done;
    else if (meter->done == 0)
        meter->batch = 1;
    else if (meter->now_ns >= meter->deadline_ns)
        meter->batch = 0;
    else if (meter->now_ns - before_ns < METER_BATCH_NS)
        meter->batch *= 2;
    return meter->batch != 0;
}

/* Nanoseconds an operation. */
static inline double meter_cost(const struct meter *meter)
{
    return (double)(meter->now_ns - meter->began_ns) / (double)(meter->done * meter->weight);
}

/* Enters the result in the worker's tally, and waits for the job to end. */
static inline void meter_finish(const struct meter *meter, const struct bench_worker *worker)
{
    worker->tally->operations = meter->done * meter->weight;
    worker->tally->began_ns = meter->began_ns;
    worker->tally->ended_ns = meter->now_ns;
    bench_enter(worker, PHASE_LEAVING);
}

#endif
