/* Forgetting all of an owner's resources, in random order. */
#ifndef BENCH_LOOPS_RESOURCES_H
#define BENCH_LOOPS_RESOURCES_H

#include "bench/loops/kinds.h"
#include "bench/loops/random.h"

#include <stdlib.h>

struct bookkeeper {
    void *(*create)(void *client);
    void (*remember)(void *owner, uint64_t value);
    void (*forget)(void *owner, uint64_t value);
    void (*end)(void *owner);
};

enum {
    FORGETS_TIMED = 1000, /* at least, between two clock reads: small owners come in numbers */
    RESOURCE_ALIGNMENT = 4096,
};

/* Makes count values for each of the owners: the multiples of stride, shuffled anew for each. */
static inline uint64_t *shuffled_values(uint32_t owners, uint32_t count, uint64_t stride)
{
    uint64_t *values = calloc((size_t)owners * count, sizeof *values);
    uint64_t random = random_seed(0);

    if (values == NULL)
        bench_fail("out of memory");
    for (uint64_t *run = values; run < values + (size_t)owners * count; run += count) {
        for (uint32_t i = 0; i < count; i++) {
            uint32_t other = random_below(&random, i + 1);

            run[i] = run[other];
            run[other] = i * stride;
        }
    }
    return values;
}

LOOP void loop_forget(const struct bookkeeper *bookkeeper, void *client,
                      const struct bench_worker *worker)
{
    uint32_t count = worker->job.keys, owner_count = (FORGETS_TIMED + count - 1) / count;
    uint64_t stride = worker->job.loop == LOOP_FORGET_COPIES ? 0 : RESOURCE_ALIGNMENT;
    uint64_t *values = shuffled_values(owner_count, count, stride);
    void *owners[FORGETS_TIMED];
    int64_t spent_ns = 0;

    struct meter meter = meter_start(worker, (uint64_t)owner_count * count);
    while (meter_next(&meter)) {
        for (uint64_t n = meter.batch; n > 0; n--) {
            for (uint32_t i = 0; i < owner_count; i++) {
                owners[i] = bookkeeper->create(client);
                for (uint32_t k = 0; k < count; k++)
                    bookkeeper->remember(owners[i], k * stride);
            }
            spent_ns -= clock_now_ns();
            for (uint32_t i = 0; i < owner_count; i++) {
                for (uint32_t k = 0; k < count; k++)
                    bookkeeper->forget(owners[i], values[i * count + k]);
            }
            spent_ns += clock_now_ns();
            for (uint32_t i = 0; i < owner_count; i++)
                bookkeeper->end(owners[i]);
        }
    }
    worker->arena->figures[FIGURE_FORGET] = (double)spent_ns / (double)(meter.done * meter.weight);
    meter_finish(&meter, worker);
    free(values);
}

#endif
