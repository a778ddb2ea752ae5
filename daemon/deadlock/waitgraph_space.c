#include "daemon/deadlock/waitgraph_space.h"

#include <stdlib.h>

struct waitgraph_space *waitgraph_space_new(void)
{
    return calloc(1, sizeof(struct waitgraph_space));
}

void waitgraph_space_free(struct waitgraph_space *space)
{
    if (space == NULL)
        return;
    free(space->nodes);
    free(space->edges);
    free(space->stack);
    free(space->sorted);
    free(space->cycle);
    free(space->moves);
    free(space);
}

/* An array with room for count elements, or NULL. Its contents are not kept. */
static void *fit(void *array, size_t *capacity, size_t count, size_t element_size)
{
    if (count <= *capacity)
        return array;
    free(array);
    array = reallocarray(NULL, 2 * count, element_size);
    *capacity = array != NULL ? 2 * count : 0;
    return array;
}

static bool reserve(struct waitgraph_space *space, size_t waiters, size_t nodes, size_t edges)
{
    space->nodes = fit(space->nodes, &space->node_capacity, nodes, sizeof *space->nodes);
    space->edges = fit(space->edges, &space->edge_capacity, edges, sizeof *space->edges);
    space->stack = fit(space->stack, &space->stack_capacity, 2 * nodes, sizeof *space->stack);
    space->sorted = fit(space->sorted, &space->sorted_capacity, waiters, sizeof *space->sorted);
    space->cycle = fit(space->cycle, &space->cycle_capacity, waiters, sizeof *space->cycle);
    space->moves = fit(space->moves, &space->move_capacity, waiters, sizeof *space->moves);
    return space->nodes != NULL && space->edges != NULL && space->stack != NULL &&
           space->sorted != NULL && space->cycle != NULL && space->moves != NULL;
}

static void add_edge(struct waitgraph_space *space, uint32_t from, uint32_t to, uint32_t hold)
{
    struct node *nodes = space->nodes;
    uint32_t edge = space->edge_count++;

    space->edges[edge] = (struct edge){from, to, nodes[from].first_out, nodes[to].first_in, hold};
    nodes[from].first_out = edge;
    nodes[to].first_in = edge;
}

/* Links the queue that starts at a waiter, and returns where the next one starts. */
static uint32_t add_queue(struct waitgraph_space *space, uint32_t at)
{
    const struct waitgraph *graph = space->graph;
    uint32_t queue = graph->waiters[at].queue;
    uint32_t prefixes[MODE_LAST + 1] = {0}; /* the longest so far of each mode in asked */
    unsigned held = 0;
    unsigned asked = 0;

    for (unsigned mode = 1; mode <= MODE_LAST; mode++)
        if (space->nodes[holders_node(graph, queue, mode)].first_out != WAITGRAPH_NONE)
            held |= mode_bit(mode);

    for (; at < graph->waiter_count && graph->waiters[at].queue == queue; at++) {
        unsigned mode = graph->waiters[at].mode;
        uint32_t prefix = graph->waiter_count + at;

        if (graph->waiters[at].gone)
            continue;
        for (unsigned set = conflict_among(mode, held); set; set ^= mode_bit(mode_highest(set)))
            add_edge(space, at, holders_node(graph, queue, mode_highest(set)), WAITGRAPH_NONE);
        for (unsigned set = conflict_among(mode, asked); set; set ^= mode_bit(mode_highest(set)))
            add_edge(space, at, prefixes[mode_highest(set)], WAITGRAPH_NONE);
        if (!conflict_counts(RECORD_WAITING, graph->waiters[at].is_skipped))
            continue;
        add_edge(space, prefix, at, WAITGRAPH_NONE);
        if (asked & mode_bit(mode))
            add_edge(space, prefix, prefixes[mode], WAITGRAPH_NONE);
        prefixes[mode] = prefix;
        asked |= mode_bit(mode);
    }
    return at;
}

bool waitgraph_build(struct waitgraph_space *space, const struct waitgraph *graph)
{
    size_t waiters = graph->waiter_count;
    uint32_t nodes = holders_node(graph, graph->waiters[waiters - 1].queue + 1, 1);

    if (!reserve(space, waiters, nodes, waiters * (2 * MODE_LAST + 2) + graph->hold_count))
        return false;
    space->graph = graph;
    space->node_count = nodes;
    space->edge_count = 0;
    for (uint32_t i = 0; i < nodes; i++)
        space->nodes[i] = (struct node){.first_out = WAITGRAPH_NONE, .first_in = WAITGRAPH_NONE};

    for (uint32_t i = 0; i < graph->hold_count; i++) {
        const struct waitgraph_hold *hold = &graph->holds[i];

        if (!graph->waiters[hold->waiter].gone)
            add_edge(space, holders_node(graph, hold->queue, hold->mode), hold->waiter, i);
    }
    for (uint32_t at = 0; at < waiters;)
        at = add_queue(space, at);
    return true;
}
