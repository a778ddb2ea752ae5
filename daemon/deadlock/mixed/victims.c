/*
 * Chooses victims by replaying the waits from the oldest: a request is a victim if it is deadlocked
 * once all newer ones are taken to be granted. That is the choice that a detector would have made
 * if it had checked after every wait.
 *
 * Granting a request and undoing that are cheap, but only in the order of a stack. So the range of
 * suspects is halved: the newer half is granted while the older half is searched, and that is then
 * undone. A range that leaves nothing stuck is not searched further. Each request is thus granted
 * once for each level, of which there are 16 at most.
 */
#include "daemon/deadlock/mixed/space.h"

#include <stdlib.h>

struct replay {
    struct mixed_space *space;
    mixed_resolver *resolve;
    void *arg;
    uint32_t gone_count; /* of space->gone */
};

/* A request that keeps a stuck session from finishing: its own, or else a descendant's. */
static uint32_t awaited_request(struct mixed_space *space, uint32_t session)
{
    for (;;) {
        uint32_t own = space->graph->sessions[session].request;
        uint32_t edge = space->nodes[session_node(space, session)].first_in;

        if (own != WAITGRAPH_NONE && is_stuck(space, own))
            return own;
        for (; !is_stuck(space, space->edges[edge].from); edge = space->edges[edge].next_in)
            space->work++;
        session = space->edges[edge].from - session_node(space, 0);
    }
}

static void add_step(struct mixed_space *space, struct mixed_knot *knot, uint32_t request,
                     uint32_t hold)
{
    uint32_t next = awaited_request(space, space->graph->holds[hold].session);

    if (space->nodes[next].visit != space->visits) {
        space->nodes[next].visit = space->visits;
        space->nodes[next].came_by = knot->step_count;
        space->members[knot->request_count++] = next;
    }
    space->steps[knot->step_count++] = (struct mixed_step){request, hold, next};
}

/* Adds just enough holds to keep a request waiting: one for a lock, and more than the slack. */
static void add_blockers(struct mixed_space *space, struct mixed_knot *knot, uint32_t request)
{
    const struct mixed_graph *graph = space->graph;
    struct mixed_node *gate = &space->nodes[space->nodes[request].gate];
    bool is_lock = graph->requests[request].limit == 0;
    int64_t missing = is_lock ? 1 : (int64_t)gate->slack + 1;

    if (!is_lock && gate->visit == space->visits)
        return;
    gate->visit = space->visits;
    for (uint32_t i = gate->first_in; missing > 0; i = space->edges[i].next_in) {
        const struct mixed_edge *edge = &space->edges[i];

        space->work++;
        if (!is_stuck(space, edge->from) ||
            (is_lock && mixed_is_exempt(graph, request, graph->holds[edge->hold].session)))
            continue;
        add_step(space, knot, request, edge->hold);
        missing -= edge->weight;
    }
}

/*
 * The step that closes the cycle. There is one, or the knot would be a deadlock without its victim.
 * A cycle through other sessions tells more than a victim's wait for its own permit, so that is the
 * last choice.
 */
static struct mixed_step closing_step(const struct mixed_space *space,
                                      const struct mixed_knot *knot)
{
    uint32_t victim = knot->requests[0];
    struct mixed_step own = {0};

    for (uint32_t i = 0; i < knot->step_count; i++) {
        if (knot->steps[i].next == victim && knot->steps[i].request != victim)
            return knot->steps[i];
        if (knot->steps[i].next == victim)
            own = knot->steps[i];
    }
    for (uint32_t i = 1; i < knot->request_count && space->graph->requests[victim].limit != 0; i++)
        if (space->nodes[knot->requests[i]].gate == space->nodes[victim].gate)
            return (struct mixed_step){knot->requests[i], own.hold, victim};
    return own;
}

static struct mixed_knot knot_of(struct mixed_space *space, uint32_t victim)
{
    struct mixed_knot knot = {space->members, space->steps, NULL, 1, 0, 1};
    struct mixed_step *first;

    space->nodes[victim].visit = ++space->visits;
    space->members[0] = victim;
    for (uint32_t i = 0; i < knot.request_count; i++)
        add_blockers(space, &knot, space->members[i]);

    /* The cycle is traced backwards, from the end of its room. */
    first = &space->cycle[knot.request_count - 1];
    *first = closing_step(space, &knot);
    for (; first->request != victim; first--, knot.cycle_length++)
        first[-1] = space->steps[space->nodes[first->request].came_by];
    knot.cycle = first;
    return knot;
}

/*
 * Finds the victims in a range of space->by_age. The requests after it have been granted, and those
 * before it have no deadlock among themselves. False if the resolver said to stop.
 */
/* NOLINTNEXTLINE(misc-no-recursion): each call halves the range. */
static bool search(struct replay *replay, uint32_t first, uint32_t end)
{
    struct mixed_space *space = replay->space;

    while (end - first > 1 && mixed_is_deadlocked(space)) {
        struct mixed_savepoint point = mixed_save(space);
        uint32_t middle = first + (end - first) / 2;
        uint32_t gone_before = replay->gone_count;

        for (uint32_t i = middle; i < end; i++)
            mixed_lower(space, space->by_age[i]);
        if (!search(replay, first, middle))
            return false;
        mixed_undo(space, point);
        for (uint32_t i = gone_before; i < replay->gone_count; i++)
            mixed_lower(space, space->gone[i]);
        first = middle;
    }
    while (mixed_is_deadlocked(space)) {
        struct mixed_knot knot = knot_of(space, space->by_age[first]);
        uint32_t gone = replay->resolve(&knot, replay->arg);

        if (gone == WAITGRAPH_NONE)
            return false;
        space->graph->requests[gone].gone = true;
        space->gone[replay->gone_count++] = gone;
        mixed_lower(space, gone);
    }
    return true;
}

static int compare_ages(const void *left, const void *right, void *arg)
{
    const struct mixed_request *a = (struct mixed_request *)arg + *(const uint32_t *)left;
    const struct mixed_request *b = (struct mixed_request *)arg + *(const uint32_t *)right;

    return is_newer(a, b) - is_newer(b, a);
}

bool mixed_find_victims(struct mixed_space *space, mixed_resolver *resolve, void *arg)
{
    struct replay replay = {.space = space, .resolve = resolve, .arg = arg};
    uint32_t count = 0;

    for (uint32_t i = 0; is_request(space, i); i++)
        if (is_stuck(space, i))
            space->by_age[count++] = i;
    qsort_r(space->by_age, count, sizeof *space->by_age, compare_ages, space->graph->requests);
    return search(&replay, 0, count);
}
