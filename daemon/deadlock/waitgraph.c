/* Finds the strongly connected components, by Tarjan's algorithm without recursion. */
#include "daemon/deadlock/waitgraph_space.h"

struct tarjan {
    struct waitgraph_space *space;
    bool hard_only;
    uint32_t visited, depth;
    bool found;
};

static void enter(struct tarjan *search, uint32_t at, uint32_t parent)
{
    struct node *node = &search->space->nodes[at];

    node->tarjan.number = node->tarjan.low = ++search->visited;
    node->tarjan.cursor = node->first_out;
    node->tarjan.parent = parent;
    node->tarjan.on_stack = true;
    search->space->stack[search->depth++] = at;
}

static void pop_component(struct tarjan *search, uint32_t root)
{
    struct waitgraph_space *space = search->space;
    uint32_t top = search->depth;
    uint32_t sorted_before = space->sorted_count;

    do
        search->depth--;
    while (space->stack[search->depth] != root);
    for (uint32_t i = search->depth; i < top; i++)
        if (node_is_waiter(space, space->stack[i]))
            space->sorted[space->sorted_count++] = space->stack[i];

    bool has_cycle = space->sorted_count - sorted_before > 1;

    for (uint32_t i = search->depth; i < top; i++) {
        space->nodes[space->stack[i]].tarjan.on_stack = false;
        space->nodes[space->stack[i]].component = has_cycle ? root : WAITGRAPH_NONE;
    }
    search->found |= has_cycle;
}

static void lower(struct node *node, uint32_t low)
{
    if (low < node->tarjan.low)
        node->tarjan.low = low;
}

static void explore(struct tarjan *search, uint32_t at)
{
    struct waitgraph_space *space = search->space;

    enter(search, at, WAITGRAPH_NONE);
    while (at != WAITGRAPH_NONE) {
        struct node *node = &space->nodes[at];

        if (node->tarjan.cursor == WAITGRAPH_NONE) {
            if (node->tarjan.low == node->tarjan.number)
                pop_component(search, at);
            else
                lower(&space->nodes[node->tarjan.parent], node->tarjan.low);
            at = node->tarjan.parent;
            continue;
        }
        uint32_t to = space->edges[node->tarjan.cursor].to;

        space->work++;
        node->tarjan.cursor = space->edges[node->tarjan.cursor].next_out;
        if (search->hard_only && node_is_prefix(space, to))
            continue;
        if (space->nodes[to].tarjan.number == 0) {
            enter(search, to, at);
            at = to;
        } else if (space->nodes[to].tarjan.on_stack) {
            lower(node, space->nodes[to].tarjan.number);
        }
    }
}

/*
 * Sets every node's component, and says whether there is a cycle. It lists the waiters in
 * space->sorted so that every edge out of a component leads to an earlier one. Within a
 * component they are in the order of their discovery, which the plan does best to start from.
 */
static bool find_components(struct waitgraph_space *space, bool hard_only)
{
    struct tarjan search = {.space = space, .hard_only = hard_only};

    space->sorted_count = 0;
    for (uint32_t i = 0; i < space->node_count; i++) {
        space->nodes[i].tarjan.number = 0;
        space->nodes[i].component = WAITGRAPH_NONE;
    }
    for (uint32_t i = 0; node_is_waiter(space, i); i++)
        if (space->nodes[i].tarjan.number == 0 && !space->graph->waiters[i].gone)
            explore(&search, i);
    return search.found;
}

enum waitgraph_verdict waitgraph_search(struct waitgraph_space *space,
                                        const struct waitgraph *graph)
{
    /* Soft edges only lead forward in one queue, so a cycle needs a hold. */
    if (graph->hold_count == 0)
        return WAITGRAPH_NO_CYCLE;
    if (!waitgraph_build(space, graph))
        return WAITGRAPH_NO_MEMORY;
    if (!find_components(space, false))
        return WAITGRAPH_NO_CYCLE;
    if (find_components(space, true)) {
        waitgraph_start_victims(space);
        return WAITGRAPH_HARD_CYCLE;
    }
    find_components(space, false);
    return WAITGRAPH_SOFT_CYCLE;
}
