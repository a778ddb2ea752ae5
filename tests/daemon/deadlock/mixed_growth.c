/* The reduction on very large graphs: its work, counted in edges, grows about as the waits do. */
#include "daemon/deadlock/mixed/space.h"
#include "tests/support/harness.h"

/* Room for the largest shape at a size: four of everything. */
static struct mixed_graph graph_new(uint32_t size)
{
    struct mixed_graph graph = {
        .sessions = scratch_alloc((size_t)size * 4 * sizeof *graph.sessions),
        .requests = scratch_alloc((size_t)size * 4 * sizeof *graph.requests),
        .holds = scratch_alloc((size_t)size * 4 * sizeof *graph.holds),
        .queues = scratch_alloc((size_t)size * 4 * sizeof *graph.queues),
        .session_count = size * 4,
    };

    for (uint32_t i = 0; i < graph.session_count; i++)
        graph.sessions[i].parent = graph.sessions[i].request = WAITGRAPH_NONE;
    return graph;
}

/* Holds and requests go to the queue that was begun last. */
static void begin_queue(struct mixed_graph *graph)
{
    graph->queues[graph->queue_count++] = (struct mixed_queue){
        graph->request_count, graph->request_count, graph->hold_count, graph->hold_count, true};
}

static void add_hold(struct mixed_graph *graph, struct mixed_hold hold)
{
    hold.queue = graph->queue_count - 1;
    graph->holds[graph->hold_count] = hold;
    graph->queues[hold.queue].end_hold = ++graph->hold_count;
}

/* The waits are as old as the order in which they are added. */
static void add_request(struct mixed_graph *graph, struct mixed_request request)
{
    request.queue = graph->queue_count - 1;
    request.order = graph->sessions[request.session].request = graph->request_count;
    graph->requests[graph->request_count] = request;
    graph->queues[request.queue].end_request = ++graph->request_count;
}

static void add_lock(struct mixed_graph *graph, uint32_t holder, uint32_t waiter)
{
    begin_queue(graph);
    add_hold(graph, (struct mixed_hold){.session = holder, .mode = HF_EXCLUSIVE});
    add_request(graph, (struct mixed_request){.session = waiter, .mode = HF_EXCLUSIVE});
}

/* Two children, each waiting for the other's parent. */
static void nested_pairs(struct mixed_graph *graph, uint32_t size)
{
    for (uint32_t i = 0; i < 2 * size; i++) {
        graph->sessions[2 * i + 1].parent = 2 * i;
        add_lock(graph, 2 * (i ^ 1), 2 * i + 1);
    }
}

/* The holders of a semaphore all want one more permit. */
static void add_exhausted(struct mixed_graph *graph, uint32_t first, uint32_t limit)
{
    begin_queue(graph);
    for (uint32_t i = 0; i < limit; i++) {
        add_hold(graph, (struct mixed_hold){.session = first + i, .permit = i, .count = 1});
        add_request(graph,
                    (struct mixed_request){.session = first + i, .limit = limit, .count = 1});
    }
}

static void semaphore_pairs(struct mixed_graph *graph, uint32_t size)
{
    for (uint32_t i = 0; i < size; i++)
        add_exhausted(graph, 2 * i, 2);
}

static void one_semaphore(struct mixed_graph *graph, uint32_t size)
{
    add_exhausted(graph, 0, size);
}

/* A small request is behind a large one, whose missing permit's holder waits for the small one. */
static void semaphore_triples(struct mixed_graph *graph, uint32_t size)
{
    for (uint32_t i = 0; i < 3 * size; i += 3) {
        add_lock(graph, i + 2, i);
        begin_queue(graph);
        add_hold(graph, (struct mixed_hold){.session = i, .count = 1});
        add_request(graph, (struct mixed_request){.session = i + 1, .limit = 2, .count = 2});
        add_request(graph, (struct mixed_request){.session = i + 2, .limit = 2, .count = 1});
    }
}

static const struct shape {
    void (*build)(struct mixed_graph *graph, uint32_t size);
    bool takes_one; /* victim or move; else as many as its size */
} shapes[] = {
    {nested_pairs, false},
    {semaphore_pairs, false},
    {one_semaphore, true},
    {semaphore_triples, false},
};

static uint32_t count_victim(const struct mixed_knot *knot, void *count)
{
    ++*(uint32_t *)count;
    return knot->requests[0];
}

/* Resolves all the deadlocks of a shape, and returns the work for each request. */
static uint64_t work_to_resolve(const struct shape *shape, uint32_t size)
{
    struct mixed_graph graph = graph_new(size);
    struct mixed_space *space = mixed_space_new();
    const struct waitgraph_move *moves;
    uint32_t changes = 0;

    shape->build(&graph, size);
    REQUIRE(mixed_reduce(space, &graph) && mixed_find_victims(space, count_victim, &changes));
    REQUIRE(mixed_reduce(space, &graph) && !mixed_is_deadlocked(space));
    changes += mixed_plan(space, &moves);
    ck_assert_uint_eq(changes, shape->takes_one ? 1 : size);

    uint64_t work = space->work / graph.request_count;

    mixed_space_free(space);
    return work;
}

TEST_LOOP(ten_times_the_mixed_deadlocks_take_about_the_same_work_for_each, COUNT_OF(shapes))
{
    uint64_t usual = work_to_resolve(&shapes[_i], 2000);

    ck_assert_uint_le(usual, 128);
    ck_assert_uint_le(work_to_resolve(&shapes[_i], 20000), usual * 3 / 2);
}

/* Each waits for a number of permits that nobody else asks for. */
TEST(a_graph_with_too_many_edges_is_refused)
{
    enum {
        SIZE = 4200
    };
    struct mixed_graph graph = graph_new(SIZE);
    struct mixed_space *space = mixed_space_new();

    add_exhausted(&graph, 0, SIZE);
    for (uint32_t i = 0; i < SIZE; i++)
        graph.requests[i].count = 1 + i;
    ck_assert(!mixed_reduce(space, &graph));
    for (uint32_t i = 0; i < SIZE; i++)
        graph.requests[i].count = 1 + i % 100;
    ck_assert(mixed_reduce(space, &graph) && mixed_is_deadlocked(space));
    mixed_space_free(space);
}
