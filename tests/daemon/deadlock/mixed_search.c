/* The reduction of graphs with semaphores and nested sessions, against the reference. */
#include "tests/daemon/deadlock/mixed_reference.h"
#include "tests/daemon/deadlock/reference.h"
#include "tests/support/harness.h"

#include <inttypes.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : FAIL("seed %" PRIu64 ": %s is false", seed, #condition))

#define ALL (~0U)

static uint64_t seed;

static unsigned requests_up_to(const struct mixed_sample *sample, uint64_t order)
{
    unsigned set = 0;

    for (uint32_t i = 0; i < sample->request_count; i++)
        set |= (unsigned)(sample->requests[i].order <= order) << i;
    return set;
}

static void check_step(const struct mixed_sample *sample, struct mixed_step step, unsigned members)
{
    CHECK(members & 1U << step.request && members & 1U << step.next);
    CHECK(mixed_sample_blocks(sample, step.hold, step.request));
    CHECK(mixed_sample_works_for(sample, sample->requests[step.next].session,
                                 sample->holds[step.hold].session));
}

/* Now and then another request of the knot goes, as when its wait has ended meanwhile. */
static uint32_t check_knot(const struct mixed_knot *knot, void *arg)
{
    static uint64_t random;
    const struct mixed_sample *sample = arg;
    uint64_t order = sample->requests[knot->requests[0]].order;
    unsigned members = 0;
    unsigned holds = 0;
    unsigned on_cycle = 0;

    for (uint32_t i = 0; i < knot->request_count; i++)
        members |= 1U << knot->requests[i];
    for (uint32_t i = 0; i < knot->step_count; i++) {
        check_step(sample, knot->steps[i], members);
        holds |= 1U << knot->steps[i].hold;
    }
    /* What the daemon confirms is a deadlock by itself, and the victim is the first to make one. */
    CHECK(mixed_sample_deadlocked(sample, members, holds) == members);
    CHECK((members & ~requests_up_to(sample, order)) == 0);
    CHECK(mixed_sample_deadlocked(sample, requests_up_to(sample, order - 1), ALL) == 0);

    CHECK(knot->cycle[0].request == knot->requests[0]);
    for (uint32_t i = 0; i < knot->cycle_length; i++) {
        check_step(sample, knot->cycle[i], members & ~(on_cycle & ~(1U << knot->requests[0])));
        CHECK(knot->cycle[i].next == knot->cycle[(i + 1) % knot->cycle_length].request);
        on_cycle |= 1U << knot->cycle[i].request;
    }
    return knot
        ->requests[random_below(&random, 4) == 0 ? random_below(&random, knot->request_count) : 0];
}

/* Which permits such a session takes depends on timing, and the plan assumes the worst. */
static bool a_parent_waits_for_permits(const struct mixed_sample *sample)
{
    for (uint32_t i = 0; i < sample->session_count; i++) {
        uint32_t parent = sample->sessions[i].parent;
        uint32_t request = parent != WAITGRAPH_NONE ? sample->sessions[parent].request : parent;

        if (request != WAITGRAPH_NONE && sample->requests[request].limit != 0)
            return true;
    }
    return false;
}

/* Says whether it took a reordering. */
static bool check_plan(struct mixed_sample *sample, struct mixed_space *space)
{
    const struct mixed_sample before = *sample;
    const struct waitgraph_move *moves;
    uint32_t count = mixed_plan(space, &moves);

    CHECK(count == 0 || !mixed_sample_drains(sample, seed) || a_parent_waits_for_permits(sample));
    for (uint32_t i = 0; i < count; i++) {
        const struct mixed_request *mover = &before.requests[moves[i].waiter];
        const struct mixed_request *other = &before.requests[moves[i].ahead_of];

        CHECK(mover->queue == other->queue && !mover->gone && !other->gone);
        CHECK(sample->sessions[other->session].request < sample->sessions[mover->session].request);
        mixed_sample_move(sample, mover->session, other->session);
    }
    CHECK(mixed_sample_drains(sample, seed) && mixed_sample_drains(sample, ~seed));
    return count != 0;
}

TEST(random_mixed_graphs_agree_with_the_reference)
{
    struct mixed_space *space = mixed_space_new();
    struct mixed_sample sample;
    unsigned deadlocks = 0;
    unsigned reorderings = 0;

    for (seed = 1; seed <= 60000; seed++) {
        mixed_sample_generate(&sample, seed);

        struct mixed_graph graph = mixed_sample_graph(&sample);

        CHECK(mixed_reduce(space, &graph));
        CHECK(mixed_is_deadlocked(space) == (mixed_sample_deadlocked(&sample, ALL, ALL) != 0));
        deadlocks += mixed_is_deadlocked(space);
        CHECK(mixed_find_victims(space, check_knot, &sample));
        CHECK(mixed_sample_deadlocked(&sample, ALL, ALL) == 0);

        CHECK(mixed_reduce(space, &graph) && !mixed_is_deadlocked(space));
        if (check_plan(&sample, space)) {
            reorderings++;
            CHECK(mixed_reduce(space, &graph) && !check_plan(&sample, space));
        }
    }
    ck_assert_uint_gt(deadlocks, 10000);
    ck_assert_uint_gt(reorderings, 3000);
    mixed_space_free(space);
}
