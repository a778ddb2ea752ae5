/*
 * Chooses victims by replaying the waits from the oldest. A waiter that would close a cycle of hard
 * edges with those admitted so far is a victim, and any other is admitted.
 *
 * To see whether a waiter closes a cycle, two breadth-first searches start from it, one along the
 * edges and one against them, and take one edge each in turn. They stop when they meet, or when
 * either has no edge left. So a waiter costs about twice the smaller side, and neither a long chain
 * nor a key with thousands of holders is walked again for each.
 */
#include "daemon/deadlock/waitgraph_space.h"

#include <stdlib.h>

/* One of the two searches. */
struct side {
    enum direction direction;
    uint32_t *queue; /* of the nodes that it has visited; it is at the one before next */
    uint32_t next, end;
    uint32_t edge; /* the next one of that node to follow */
};

/* A hard edge from a waiter that the forward search reached to one that the backward search did. */
struct meeting {
    uint32_t waiter, hold, holder;
};

static int compare_ages(const void *left, const void *right, void *arg)
{
    const struct waitgraph_waiter *waiters = ((struct waitgraph_space *)arg)->graph->waiters;
    const struct waitgraph_waiter *a = &waiters[*(const uint32_t *)left];
    const struct waitgraph_waiter *b = &waiters[*(const uint32_t *)right];

    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return (a->since_ns > b->since_ns) - (a->since_ns < b->since_ns);
}

/* From here on, a shared node lists only its edges to and from admitted waiters. */
void waitgraph_start_victims(struct waitgraph_space *space)
{
    space->sorted_count = space->admitted = space->searches = 0;
    for (uint32_t i = 0; i < space->node_count; i++) {
        struct node *node = &space->nodes[i];

        node->visits[FORWARD].search = node->visits[BACKWARD].search = 0;
        if (!node_is_waiter(space, i))
            node->first_out = node->first_in = WAITGRAPH_NONE;
        else if (node->component != WAITGRAPH_NONE)
            space->sorted[space->sorted_count++] = i;
    }
    qsort_r(space->sorted, space->sorted_count, sizeof *space->sorted, compare_ages, space);
}

static void admit(struct waitgraph_space *space, uint32_t waiter)
{
    struct node *nodes = space->nodes;
    struct edge *edges = space->edges;

    for (uint32_t i = nodes[waiter].first_out; i != WAITGRAPH_NONE; i = edges[i].next_out) {
        if (nodes[edges[i].to].component == nodes[waiter].component) {
            edges[i].next_in = nodes[edges[i].to].first_in;
            nodes[edges[i].to].first_in = i;
        }
    }
    for (uint32_t i = nodes[waiter].first_in; i != WAITGRAPH_NONE; i = edges[i].next_in) {
        if (nodes[edges[i].from].component == nodes[waiter].component) {
            edges[i].next_out = nodes[edges[i].from].first_out;
            nodes[edges[i].from].first_out = i;
        }
    }
}

static bool is_visited(const struct waitgraph_space *space, uint32_t node, enum direction direction)
{
    return space->nodes[node].visits[direction].search == space->searches;
}

/* The node itself if it is a waiter, or else the waiter from which a search came to it. */
static uint32_t waiter_at(const struct waitgraph_space *space, uint32_t node,
                          enum direction direction)
{
    return node_is_waiter(space, node) ? node : space->nodes[node].visits[direction].waiter;
}

/* The hold on an edge, or else the one by which a search came to the edge's holders node. */
static uint32_t hold_at(const struct waitgraph_space *space, const struct edge *edge,
                        enum direction direction)
{
    return edge->hold != WAITGRAPH_NONE ? edge->hold
                                        : space->nodes[edge->to].visits[direction].hold;
}

/* Goes on to the next node that has an edge, if need be. False if there is none. */
static bool has_edge(const struct waitgraph_space *space, struct side *side)
{
    while (side->edge == WAITGRAPH_NONE && side->next < side->end) {
        const struct node *node = &space->nodes[side->queue[side->next++]];

        side->edge = side->direction == FORWARD ? node->first_out : node->first_in;
    }
    return side->edge != WAITGRAPH_NONE;
}

/* Follows one edge, and says whether the searches have met on it. */
static bool follow(struct waitgraph_space *space, struct side *side, struct meeting *meeting)
{
    const struct edge *edge = &space->edges[side->edge];
    enum direction direction = side->direction;
    uint32_t near = direction == FORWARD ? edge->from : edge->to;
    uint32_t far = direction == FORWARD ? edge->to : edge->from;

    space->work++;
    side->edge = direction == FORWARD ? edge->next_out : edge->next_in;
    if (space->nodes[far].component != space->nodes[near].component ||
        (node_is_waiter(space, far) && space->graph->waiters[far].gone))
        return false;
    if (is_visited(space, edge->from, FORWARD) && is_visited(space, edge->to, BACKWARD)) {
        *meeting =
            (struct meeting){waiter_at(space, edge->from, FORWARD), hold_at(space, edge, BACKWARD),
                             waiter_at(space, edge->to, BACKWARD)};
        /* A waiter's own hold does not block it. */
        if (meeting->waiter != meeting->holder)
            return true;
    }
    if (!is_visited(space, far, direction)) {
        space->nodes[far].visits[direction] = (struct visit){
            space->searches, waiter_at(space, near, direction), hold_at(space, edge, direction)};
        side->queue[side->end++] = far;
    }
    return false;
}

/* Visits the root and all its neighbours, so that the other side cannot run out unnoticed. */
static struct side start_side(struct waitgraph_space *space, uint32_t root,
                              enum direction direction)
{
    struct node *node = &space->nodes[root];
    struct side side = {
        .direction = direction,
        .queue = direction == FORWARD ? space->stack : space->stack + space->node_count,
        .edge = direction == FORWARD ? node->first_out : node->first_in,
    };
    struct meeting unused;

    node->visits[direction].search = space->searches;
    while (side.edge != WAITGRAPH_NONE)
        follow(space, &side, &unused);
    return side;
}

static bool closes_cycle(struct waitgraph_space *space, uint32_t root, struct meeting *meeting)
{
    space->searches++;

    struct side forward = start_side(space, root, FORWARD);
    struct side backward = start_side(space, root, BACKWARD);

    while (has_edge(space, &forward) && has_edge(space, &backward))
        if (follow(space, &forward, meeting) || follow(space, &backward, meeting))
            return true;
    return false;
}

static struct waitgraph_cycle trace_cycle(struct waitgraph_space *space, uint32_t root,
                                          struct meeting meeting)
{
    const struct node *nodes = space->nodes;
    uint32_t length = 0;

    for (uint32_t at = meeting.waiter; at != root; at = nodes[at].visits[FORWARD].waiter)
        length++;
    for (uint32_t at = meeting.waiter, i = length; i > 0; at = nodes[at].visits[FORWARD].waiter)
        space->cycle[--i] = (struct waitgraph_step){nodes[at].visits[FORWARD].waiter,
                                                    nodes[at].visits[FORWARD].hold};
    space->cycle[length++] = (struct waitgraph_step){meeting.waiter, meeting.hold};
    for (uint32_t at = meeting.holder; at != root; at = nodes[at].visits[BACKWARD].waiter)
        space->cycle[length++] = (struct waitgraph_step){at, nodes[at].visits[BACKWARD].hold};
    return (struct waitgraph_cycle){space->cycle, length};
}

bool waitgraph_next_victim(struct waitgraph_space *space, struct waitgraph_cycle *out)
{
    for (; space->admitted < space->sorted_count; space->admitted++) {
        uint32_t waiter = space->sorted[space->admitted];
        struct meeting meeting;

        if (space->graph->waiters[waiter].gone)
            continue;
        if (closes_cycle(space, waiter, &meeting)) {
            *out = trace_cycle(space, waiter, meeting);
            return true;
        }
        admit(space, waiter);
    }
    return false;
}
