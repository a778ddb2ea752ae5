#include "tests/daemon/deadlock/reference.h"

#include "common/mode.h"

uint32_t random_below(uint64_t *state, uint32_t limit)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((*state >> 32) * limit >> 32);
}

bool modes_conflict(unsigned a, unsigned b)
{
    return mode_conflicts(a) & mode_bit(b);
}

void sample_generate(struct sample *sample, uint64_t seed)
{
    uint64_t state = seed * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t count = 2 + random_below(&state, SAMPLE_WAITERS - 1);
    uint32_t queue_length = 2 + random_below(&state, 5);
    uint32_t queue = 0;

    for (uint32_t i = 0; i < count; i++) {
        uint32_t other = random_below(&state, i + 1);

        queue += i > 0 && random_below(&state, queue_length) == 0;
        sample->waiters[i] = (struct waitgraph_waiter){
            .queue = queue,
            .mode = 1 + random_below(&state, MODE_LAST),
            .gone = random_below(&state, 20) == 0,
            .is_skipped = seed % 4 == 0 && random_below(&state, 4) == 0,
        };
        sample->waiters[i].order = sample->waiters[other].order;
        sample->waiters[other].order = i + 1;
    }
    sample->graph = (struct waitgraph){sample->waiters, sample->holds, count,
                                       1 + random_below(&state, 2 * count)};

    /* Weak holds make few hard cycles, and so leave the soft ones to be resolved. */
    uint32_t strongest = 1 + random_below(&state, MODE_LAST);

    for (uint32_t i = 0; i < sample->graph.hold_count; i++) {
        sample->holds[i].waiter = random_below(&state, count);
        sample->holds[i].queue = random_below(&state, queue + 1);
        sample->holds[i].mode = 1 + random_below(&state, strongest);
    }
}

struct places places_as_given(void)
{
    struct places places;

    for (uint32_t i = 0; i < SAMPLE_WAITERS; i++)
        places.of[i] = i;
    return places;
}

static bool both_present(const struct sample *sample, uint32_t a, uint32_t b)
{
    return a != b && a < sample->graph.waiter_count && b < sample->graph.waiter_count &&
           !sample->waiters[a].gone && !sample->waiters[b].gone;
}

bool sample_rivals(const struct sample *sample, uint32_t a, uint32_t b)
{
    return both_present(sample, a, b) && sample->waiters[a].queue == sample->waiters[b].queue &&
           modes_conflict(sample->waiters[a].mode, sample->waiters[b].mode);
}

static void close_paths(struct paths *paths)
{
    for (uint32_t via = 0; via < SAMPLE_WAITERS; via++)
        for (uint32_t a = 0; a < SAMPLE_WAITERS; a++)
            for (uint32_t b = 0; paths->length[a][via] != NO_PATH && b < SAMPLE_WAITERS; b++)
                if (paths->length[a][via] + paths->length[via][b] < paths->length[a][b])
                    paths->length[a][b] = paths->length[a][via] + paths->length[via][b];
}

struct paths sample_hard_paths(const struct sample *sample, uint64_t max_order)
{
    const struct waitgraph_waiter *waiters = sample->waiters;
    struct paths paths;

    for (uint32_t a = 0; a < SAMPLE_WAITERS; a++) {
        for (uint32_t b = 0; b < SAMPLE_WAITERS; b++)
            paths.length[a][b] = NO_PATH;
        for (uint32_t i = 0; i < sample->graph.hold_count; i++) {
            const struct waitgraph_hold *hold = &sample->holds[i];

            if (both_present(sample, a, hold->waiter) && hold->queue == waiters[a].queue &&
                modes_conflict(hold->mode, waiters[a].mode) && waiters[a].order <= max_order &&
                waiters[hold->waiter].order <= max_order)
                paths.length[a][hold->waiter] = 1;
        }
    }
    close_paths(&paths);
    return paths;
}

struct paths sample_paths(const struct sample *sample, const struct places *one,
                          const struct places *other)
{
    struct paths paths = sample_hard_paths(sample, UINT64_MAX);

    for (uint32_t a = 0; a < SAMPLE_WAITERS; a++)
        for (uint32_t b = 0; b < SAMPLE_WAITERS; b++)
            if (sample_rivals(sample, a, b) && !sample->waiters[b].is_skipped &&
                one->of[b] < one->of[a] && other->of[b] < other->of[a])
                paths.length[a][b] = 1;
    close_paths(&paths);
    return paths;
}

unsigned paths_cyclic(const struct paths *paths)
{
    unsigned count = 0;

    for (uint32_t i = 0; i < SAMPLE_WAITERS; i++)
        count += paths->length[i][i] != NO_PATH;
    return count;
}
