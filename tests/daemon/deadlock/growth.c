/* The graph search on very large graphs: its work, counted in edges, grows as the waiters do. */
#include "daemon/deadlock/waitgraph_space.h"
#include "tests/daemon/deadlock/reference.h"
#include "tests/support/harness.h"

/* Room for the largest shape at a size: four waiters, each with two holds. */
static struct waitgraph graph_new(uint32_t size)
{
    return (struct waitgraph){
        .waiters = scratch_alloc((size_t)size * 4 * sizeof(struct waitgraph_waiter)),
        .holds = scratch_alloc((size_t)size * 8 * sizeof(struct waitgraph_hold)),
    };
}

/* The waits are as old as the order in which they are added. */
static uint32_t add_waiter(struct waitgraph *graph, uint32_t queue, hf_mode mode)
{
    graph->waiters[graph->waiter_count] =
        (struct waitgraph_waiter){.order = graph->waiter_count, .queue = queue, .mode = mode};
    return graph->waiter_count++;
}

static void add_hold(struct waitgraph *graph, uint32_t waiter, uint32_t queue, hf_mode mode)
{
    graph->holds[graph->hold_count++] = (struct waitgraph_hold){waiter, queue, 0, mode};
}

static void hard_pairs(struct waitgraph *graph, uint32_t size)
{
    for (uint32_t i = 0; i < 2 * size; i++)
        add_hold(graph, add_waiter(graph, i, HF_EXCLUSIVE), i ^ 1, HF_EXCLUSIVE);
}

/* Each waits for both its neighbours, so all the cycles are in one component. */
static void hard_ladder(struct waitgraph *graph, uint32_t size)
{
    for (uint32_t i = 0; i < 2 * size; i++) {
        add_waiter(graph, i, HF_EXCLUSIVE);
        if (i > 0) {
            add_hold(graph, i - 1, i, HF_SHARE);
            add_hold(graph, i, i - 1, HF_SHARE);
        }
    }
}

/* One writer waits for all the readers of a key, who all queue for a key that it holds. */
static void hard_star(struct waitgraph *graph, uint32_t size)
{
    add_hold(graph, add_waiter(graph, 0, HF_EXCLUSIVE), 1, HF_EXCLUSIVE);
    for (uint32_t i = 0; i < size; i++)
        add_hold(graph, add_waiter(graph, 1, HF_EXCLUSIVE), 0, HF_SHARE);
}

/* One ring, whose waits began in a random order. */
static void hard_ring(struct waitgraph *graph, uint32_t size)
{
    uint64_t random = 1;

    for (uint32_t i = 0; i < size; i++) {
        add_hold(graph, add_waiter(graph, i, HF_EXCLUSIVE), (i + 1) % size, HF_EXCLUSIVE);
        graph->waiters[i].order = random_below(&random, size);
    }
}

/* Readers queue behind writers, who wait for a holder of the key, who waits for the readers. */
static void add_soft_cycle(struct waitgraph *graph, uint32_t queue, uint32_t writers,
                           uint32_t readers)
{
    for (uint32_t i = 0; i < writers; i++)
        add_waiter(graph, queue, HF_EXCLUSIVE);
    for (uint32_t i = 0; i < readers; i++)
        add_hold(graph, add_waiter(graph, queue, HF_SHARE), queue + 1, HF_SHARE);
    add_hold(graph, add_waiter(graph, queue + 1, HF_EXCLUSIVE), queue, HF_SHARE);
}

static void soft_triples(struct waitgraph *graph, uint32_t size)
{
    for (uint32_t i = 0; i < size; i++)
        add_soft_cycle(graph, 2 * i, 1, 1);
}

static void soft_star(struct waitgraph *graph, uint32_t size)
{
    add_soft_cycle(graph, 0, size, size);
}

static void soft_long_queue(struct waitgraph *graph, uint32_t size)
{
    add_soft_cycle(graph, 0, size, 1);
}

/* The triples, with each holder also in the way of the next one's writer. */
static void soft_necklace(struct waitgraph *graph, uint32_t size)
{
    soft_triples(graph, size);
    for (uint32_t i = 0; i < size; i++)
        add_hold(graph, 3 * i + 2, 2 * ((i + 1) % size), HF_SHARE);
}

static const struct shape {
    void (*build)(struct waitgraph *graph, uint32_t size);
    bool is_hard;
    bool takes_one; /* victim or move; else as many as its size */
} shapes[] = {
    {hard_pairs, true, false},      {hard_ladder, true, false},    {hard_star, true, false},
    {hard_ring, true, true},        {soft_triples, false, false},  {soft_star, false, false},
    {soft_long_queue, false, true}, {soft_necklace, false, false},
};

/* Resolves all the cycles of a shape after one search, and returns the work for each waiter. */
static uint64_t work_to_resolve(const struct shape *shape, uint32_t size)
{
    struct waitgraph graph = graph_new(size);
    struct waitgraph_space *space = waitgraph_space_new();
    const struct waitgraph_move *moves;
    struct waitgraph_cycle cycle;
    uint32_t changes = 0;

    shape->build(&graph, size);
    ck_assert_int_eq(waitgraph_search(space, &graph),
                     shape->is_hard ? WAITGRAPH_HARD_CYCLE : WAITGRAPH_SOFT_CYCLE);
    if (shape->is_hard) {
        for (; waitgraph_next_victim(space, &cycle); changes++) {
            REQUIRE(cycle.length == (shape->takes_one ? size : 2));
            graph.waiters[cycle.steps[0].waiter].gone = true;
        }
        ck_assert_int_eq(waitgraph_search(space, &graph), WAITGRAPH_NO_CYCLE);
    } else {
        changes = waitgraph_plan(space, &moves);
    }
    ck_assert_uint_eq(changes, shape->takes_one ? 1 : size);

    uint64_t work = space->work / graph.waiter_count;

    waitgraph_space_free(space);
    return work;
}

TEST_LOOP(ten_times_the_cycles_take_the_same_work_for_each_waiter, COUNT_OF(shapes))
{
    uint64_t usual = work_to_resolve(&shapes[_i], 2000);

    ck_assert_uint_le(usual, 64);
    ck_assert_uint_le(work_to_resolve(&shapes[_i], 20000), usual * 3 / 2);
}

TEST(a_ring_of_the_most_sessions_is_found_whole)
{
    ck_assert_uint_le(work_to_resolve(&(struct shape){hard_ring, true, true}, 65000), 64);
}
