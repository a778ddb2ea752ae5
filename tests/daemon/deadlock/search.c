/* The graph search alone, against the reference on random graphs. */
#include "daemon/deadlock/waitgraph.h"
#include "tests/daemon/deadlock/reference.h"
#include "tests/support/harness.h"

#include <inttypes.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : FAIL("seed %" PRIu64 ": %s is false", seed, #condition))

static uint64_t seed;

/* The moves of one plan. */
struct moves {
    const struct waitgraph_move *moves;
    uint32_t move_count;
};

static void check_victim(const struct sample *sample, const struct waitgraph_cycle *cycle)
{
    uint64_t order = sample->waiters[cycle->steps[0].waiter].order;
    struct paths before = sample_hard_paths(sample, order - 1);
    unsigned members = 0;

    CHECK(paths_cyclic(&before) == 0);
    CHECK(cycle->length >= 2);
    for (uint32_t i = 0; i < cycle->length; i++) {
        struct waitgraph_step step = cycle->steps[i];
        const struct waitgraph_waiter *waiter = &sample->waiters[step.waiter];
        const struct waitgraph_hold *hold = &sample->holds[step.hold];

        CHECK(!waiter->gone && waiter->order <= order && !(members & 1U << step.waiter));
        members |= 1U << step.waiter;
        CHECK(hold->waiter == cycle->steps[(i + 1) % cycle->length].waiter);
        CHECK(hold->queue == waiter->queue && modes_conflict(hold->mode, waiter->mode));
    }
}

/* Now and then another waiter of the cycle goes, as when its wait has ended meanwhile. */
static void check_victims(struct sample *sample, struct waitgraph_space *space)
{
    uint64_t random = seed;
    struct waitgraph_cycle cycle;

    while (waitgraph_next_victim(space, &cycle)) {
        uint32_t step = random_below(&random, 4) == 0 ? random_below(&random, cycle.length) : 0;

        check_victim(sample, &cycle);
        sample->waiters[cycle.steps[step].waiter].gone = true;
    }

    struct paths left = sample_hard_paths(sample, UINT64_MAX);

    CHECK(paths_cyclic(&left) == 0);
}

static void make_move(const struct sample *sample, struct places *places,
                      struct waitgraph_move move)
{
    uint32_t from = places->of[move.waiter];
    uint32_t to = places->of[move.ahead_of];

    CHECK(to < from && sample->waiters[move.waiter].queue == sample->waiters[move.ahead_of].queue);
    CHECK(!sample->waiters[move.waiter].gone && !sample->waiters[move.ahead_of].gone);
    for (uint32_t i = 0; i < SAMPLE_WAITERS; i++)
        places->of[i] += places->of[i] >= to && places->of[i] < from;
    places->of[move.waiter] = to;
}

/* A move may get its waiter granted, so no later one may name it, or put a rival ahead of it. */
static struct places make_moves(const struct sample *sample, const struct moves *found)
{
    struct places places = places_as_given();

    for (uint32_t i = 0; i < found->move_count; i++) {
        struct waitgraph_move move = found->moves[i];

        make_move(sample, &places, move);
        for (uint32_t k = 0; k < i; k++) {
            uint32_t moved = found->moves[k].waiter;

            CHECK(moved != move.waiter && moved != move.ahead_of);
            CHECK(!sample_rivals(sample, moved, move.waiter) ||
                  places.of[moved] < places.of[move.waiter]);
        }
    }
    return places;
}

static bool are_connected(const struct paths *paths, uint32_t a, uint32_t b)
{
    return paths->length[a][b] != NO_PATH && paths->length[b][a] != NO_PATH;
}

static void check_plan(const struct sample *sample, struct waitgraph_space *space)
{
    struct moves found;

    found.move_count = waitgraph_plan(space, &found.moves);

    struct places given = places_as_given();
    struct places moved = make_moves(sample, &found);
    struct paths before = sample_paths(sample, &given, &given);
    struct paths after = sample_paths(sample, &moved, &moved);
    struct paths kept = sample_paths(sample, &given, &moved);

    CHECK(paths_cyclic(&after) == 0);
    for (uint32_t a = 0; a < sample->graph.waiter_count; a++) {
        unsigned firsts = 0;

        /* A swap is needed if the edges that stay would make a cycle of the old order. */
        for (uint32_t ahead = 0; ahead < a && seed % 4 != 0; ahead++)
            if (sample_rivals(sample, a, ahead) && moved.of[a] < moved.of[ahead])
                CHECK(kept.length[ahead][a] != NO_PATH);
        for (uint32_t i = 0; i < found.move_count; i++)
            firsts += found.moves[i].is_first && are_connected(&before, a, found.moves[i].waiter);
        CHECK(firsts == are_connected(&before, a, a));
    }
}

static enum waitgraph_verdict expected_verdict(const struct sample *sample)
{
    struct places given = places_as_given();
    struct paths hard = sample_hard_paths(sample, UINT64_MAX);
    struct paths all = sample_paths(sample, &given, &given);

    if (paths_cyclic(&hard) > 0)
        return WAITGRAPH_HARD_CYCLE;
    return paths_cyclic(&all) > 0 ? WAITGRAPH_SOFT_CYCLE : WAITGRAPH_NO_CYCLE;
}

TEST(random_graphs_agree_with_the_reference)
{
    struct waitgraph_space *space = waitgraph_space_new();
    unsigned seen[WAITGRAPH_NO_MEMORY + 1] = {0};
    struct sample sample;

    for (seed = 1; seed <= 40000; seed++) {
        enum waitgraph_verdict verdict;

        sample_generate(&sample, seed);
        do {
            verdict = waitgraph_search(space, &sample.graph);
            CHECK(verdict == expected_verdict(&sample));
            seen[verdict]++;
            if (verdict == WAITGRAPH_HARD_CYCLE)
                check_victims(&sample, space);
            else if (verdict == WAITGRAPH_SOFT_CYCLE)
                check_plan(&sample, space);
        } while (verdict == WAITGRAPH_HARD_CYCLE);
    }
    ck_assert_uint_gt(seen[WAITGRAPH_HARD_CYCLE], 5000);
    ck_assert_uint_gt(seen[WAITGRAPH_SOFT_CYCLE], 3000);
    waitgraph_space_free(space);
}
