/*
 * Plans a reordering: first an order in which the waiters can all finish, then the moves that make
 * the queues agree with it.
 *
 * The order is that in which a depth-first search leaves them. It follows every hard edge, but no
 * soft edge to a waiter that is on the search's path, or reaches that path by hard
 * edges. So no hard edge ever leads back to the path. The soft edges that were not followed are
 * exactly those that the order reverses, and each would close a cycle with edges that are kept.
 * The search takes a component only after all that it has edges to, so it never leaves one.
 *
 * Neither step scans a queue. Each keeps a list of the waiters for each mode of each key, headed by
 * that mode's holders node, and needs only the first waiter of a list that is not yet done.
 */
#include "daemon/deadlock/waitgraph_space.h"

struct plan {
    struct waitgraph_space *space;
    struct node *nodes;
    const struct waitgraph_waiter *waiters;
    uint32_t trail;   /* how many nodes reach the path; space->stack lists them */
    uint32_t *placed; /* the waiters in the order of finishing */
    uint32_t placed_count, move_count;
};

static void empty_lists(struct plan *plan)
{
    for (uint32_t i = 0; i < plan->space->node_count; i++) {
        struct node *node = &plan->nodes[i];

        node->plan.next = WAITGRAPH_NONE;
        node->plan.cursor = node->first_out;
        node->plan.done = node_is_waiter(plan->space, i) && plan->waiters[i].gone;
        node->plan.reaches_path = node->plan.has_move = false;
    }
}

static struct node *list_of(const struct plan *plan, uint32_t queue, unsigned mode)
{
    return &plan->nodes[holders_node(plan->space->graph, queue, mode)];
}

static void put_first(struct plan *plan, uint32_t waiter)
{
    struct node *list = list_of(plan, plan->waiters[waiter].queue, plan->waiters[waiter].mode);

    plan->nodes[waiter].plan.next = list->plan.next;
    list->plan.next = waiter;
}

/* The first waiter that is not done, in the list of a waiter's queue for some mode. */
static uint32_t first_rival(struct plan *plan, uint32_t waiter, unsigned mode)
{
    struct node *list = list_of(plan, plan->waiters[waiter].queue, mode);

    plan->space->work++;
    while (list->plan.next != WAITGRAPH_NONE && plan->nodes[list->plan.next].plan.done)
        list->plan.next = plan->nodes[list->plan.next].plan.next;
    return list->plan.next;
}

static void add_to_trail(struct plan *plan, uint32_t node)
{
    plan->nodes[node].plan.reaches_path = true;
    plan->space->stack[plan->trail++] = node;
}

/* While the order is sought, a waiter is done once the search has entered it. */
static void enter(struct plan *plan, uint32_t waiter, uint32_t parent)
{
    struct waitgraph_space *space = plan->space;
    struct node *node = &plan->nodes[waiter];

    node->plan.done = true;
    node->plan.parent = parent;
    node->plan.trail_before = plan->trail;
    if (node->component == WAITGRAPH_NONE || node->plan.reaches_path)
        return;
    add_to_trail(plan, waiter);
    for (uint32_t next = node->plan.trail_before; next < plan->trail; next++) {
        uint32_t first = plan->nodes[space->stack[next]].first_in;

        for (uint32_t i = first; i != WAITGRAPH_NONE; i = space->edges[i].next_in) {
            uint32_t from = space->edges[i].from;

            space->work++;
            if (plan->nodes[from].component == node->component && !node_is_prefix(space, from) &&
                !plan->nodes[from].plan.reaches_path)
                add_to_trail(plan, from);
        }
    }
}

static void leave(struct plan *plan, uint32_t waiter)
{
    plan->nodes[waiter].plan.place = plan->placed_count;
    plan->placed[plan->placed_count++] = waiter;
    while (plan->trail > plan->nodes[waiter].plan.trail_before)
        plan->nodes[plan->space->stack[--plan->trail]].plan.reaches_path = false;
}

/* A holder in the waiter's way that is not yet entered. Waiters share a holders node's cursor. */
static uint32_t next_by_hard_edge(struct plan *plan, uint32_t waiter)
{
    const struct edge *edges = plan->space->edges;

    for (uint32_t i = plan->nodes[waiter].first_out; i != WAITGRAPH_NONE; i = edges[i].next_out) {
        struct node *holders = &plan->nodes[edges[i].to];

        if (node_is_prefix(plan->space, edges[i].to))
            continue;
        while (holders->plan.cursor != WAITGRAPH_NONE) {
            uint32_t holder = edges[holders->plan.cursor].to;

            plan->space->work++;
            holders->plan.cursor = edges[holders->plan.cursor].next_out;
            if (!plan->nodes[holder].plan.done)
                return holder;
        }
    }
    return WAITGRAPH_NONE;
}

/*
 * The lists are in the order of the queue. Waiters for one mode have the same hard edges, so if the
 * first reaches the path, so do the rest.
 */
static uint32_t next_by_soft_edge(struct plan *plan, uint32_t waiter)
{
    for (unsigned modes = conflict_among(plan->waiters[waiter].mode, ALL_MODES); modes != 0;
         modes &= modes - 1) {
        uint32_t rival = first_rival(plan, waiter, mode_lowest(modes));

        if (rival < waiter && !plan->nodes[rival].plan.reaches_path)
            return rival;
    }
    return WAITGRAPH_NONE;
}

static void order_from(struct plan *plan, uint32_t at)
{
    enter(plan, at, WAITGRAPH_NONE);
    while (at != WAITGRAPH_NONE) {
        uint32_t next = next_by_hard_edge(plan, at);

        if (next == WAITGRAPH_NONE)
            next = next_by_soft_edge(plan, at);
        if (next == WAITGRAPH_NONE) {
            leave(plan, at);
            at = plan->nodes[at].plan.parent;
        } else {
            enter(plan, next, at);
            at = next;
        }
    }
}

/* A conflicting waiter that is unsettled and must finish first. The lists are in that order. */
static uint32_t next_to_precede(struct plan *plan, uint32_t waiter)
{
    for (unsigned modes = conflict_among(plan->waiters[waiter].mode, ALL_MODES); modes != 0;
         modes &= modes - 1) {
        uint32_t rival = first_rival(plan, waiter, mode_lowest(modes));

        if (rival != WAITGRAPH_NONE &&
            plan->nodes[rival].plan.place < plan->nodes[waiter].plan.place)
            return rival;
    }
    return WAITGRAPH_NONE;
}

static void add_move(struct plan *plan, uint32_t waiter, uint32_t ahead_of)
{
    uint32_t component = plan->nodes[waiter].component;
    bool is_first = component != WAITGRAPH_NONE && !plan->nodes[component].plan.has_move;

    if (is_first)
        plan->nodes[component].plan.has_move = true;
    plan->space->moves[plan->move_count++] = (struct waitgraph_move){waiter, ahead_of, is_first};
}

/*
 * Moves just ahead of head, the first waiter of its queue that is not yet settled, all that must
 * precede it, directly or not. Each goes after those that must precede it in turn, so whatever a
 * move lets the table grant, the final order would grant too. Here a waiter is done once settled.
 */
static void settle(struct plan *plan, uint32_t head)
{
    uint32_t at = head;

    /* Nobody needs to get ahead of a waiter that is in nobody's way. */
    if (!conflict_counts(RECORD_WAITING, plan->waiters[head].is_skipped))
        plan->nodes[head].plan.done = true;
    while (!plan->nodes[head].plan.done) {
        uint32_t other = next_to_precede(plan, at);

        if (other != WAITGRAPH_NONE) {
            plan->nodes[other].plan.parent = at;
            at = other;
            continue;
        }
        plan->nodes[at].plan.done = true;
        if (at != head)
            add_move(plan, at, head);
        at = plan->nodes[at].plan.parent;
    }
}

uint32_t waitgraph_plan(struct waitgraph_space *space, const struct waitgraph_move **out)
{
    struct plan plan = {
        .space = space,
        .nodes = space->nodes,
        .waiters = space->graph->waiters,
        .placed = space->stack + space->node_count,
    };

    empty_lists(&plan);
    for (uint32_t i = space->graph->waiter_count; i > 0; i--)
        if (conflict_counts(RECORD_WAITING, plan.waiters[i - 1].is_skipped))
            put_first(&plan, i - 1);
    for (uint32_t i = 0; i < space->sorted_count; i++)
        if (!plan.nodes[space->sorted[i]].plan.done)
            order_from(&plan, space->sorted[i]);

    empty_lists(&plan);
    for (uint32_t i = plan.placed_count; i > 0; i--)
        put_first(&plan, plan.placed[i - 1]);
    for (uint32_t i = 0; node_is_waiter(space, i); i++)
        settle(&plan, i);
    *out = space->moves;
    return plan.move_count;
}
