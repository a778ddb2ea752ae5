/*
 * Plans a reordering, by reducing the graph once more and this time granting requests only in their
 * turn. If that stalls, the order of the queues is to blame. A walk from a stalled request to what
 * it waits for, and so on, then comes to a cycle. One request of that cycle is promoted: it is
 * granted out of turn, and the reduction goes on. A request that merely waits behind a cycle is
 * never promoted.
 *
 * The promoted request is one whose session then finishes at once, so whatever it takes comes back,
 * and the promotion can cause no deadlock. Every cycle of the walk has such a request:
 *
 *   1. From a shut gate, the walk goes to a holder that finished before the gate opened in the
 *      first reduction. Along such edges the ranks fall, so they make no cycle by themselves.
 *   2. So the cycle has a request with an open gate, which waits only for its turn. Turns lead only
 *      forward in a queue, so the walk came to one such request from its session.
 *   3. From a session, the walk goes to its request only if all its descendants have finished.
 */
#include "daemon/deadlock/mixed/space.h"

struct plan {
    struct mixed_space *space;
    const struct mixed_graph *graph;
    uint32_t first_dirty; /* a queue */
    uint32_t noted;       /* how many of space->done have marked their queues as dirty */
};

/* What the earlier requests of a queue mean for the next one. */
struct ahead {
    unsigned waiting_modes, granted_modes;
    uint32_t floor; /* the permits below this are kept for earlier requests */
    uint32_t taken; /* permits, by requests whose sessions have not finished */
    /* The last answer of count_free, for a run of requests with one limit. */
    uint32_t counted_floor, counted_limit, free_count;
};

static void mark_dirty(struct plan *plan, uint32_t queue)
{
    struct mixed_turns *turns = &plan->space->turns[queue];

    if (turns->is_dirty)
        return;
    turns->is_dirty = true;
    turns->next_dirty = plan->first_dirty;
    plan->first_dirty = queue;
}

/* Marks the queues in which the sessions that have just finished had a hold or a request. */
static void note_finished(struct plan *plan)
{
    struct mixed_space *space = plan->space;

    for (; plan->noted < space->done_count; plan->noted++) {
        uint32_t node = space->done[plan->noted];
        uint32_t session = node - session_node(space, 0);

        if (is_request(space, node) || session >= plan->graph->session_count)
            continue;
        if (plan->graph->sessions[session].request != WAITGRAPH_NONE)
            mark_dirty(plan, plan->graph->requests[plan->graph->sessions[session].request].queue);
        for (uint32_t i = space->nodes[node].plan.first_hold; i != WAITGRAPH_NONE;
             i = space->next_hold[i])
            mark_dirty(plan, plan->graph->holds[i].queue);
    }
}

/* Whether a request still waits, or holds what it was granted. */
static bool is_in_the_way(const struct plan *plan, uint32_t index)
{
    const struct mixed_request *request = &plan->graph->requests[index];

    return !request->gone && conflict_counts(RECORD_WAITING, request->is_skipped) &&
           is_stuck(plan->space, session_node(plan->space, request->session));
}

/* The first earlier request of its queue that keeps a request from its turn, or WAITGRAPH_NONE. */
static uint32_t first_rival(const struct plan *plan, uint32_t index)
{
    const struct mixed_request *requests = plan->graph->requests;

    for (uint32_t i = plan->space->turns[requests[index].queue].head; i < index; i++) {
        plan->space->work++;
        if (!is_in_the_way(plan, i))
            continue;
        if (requests[index].limit != 0 ||
            (conflict_among(requests[index].mode, mode_bit(requests[i].mode)) != 0 &&
             (is_stuck(plan->space, i) ||
              !mixed_is_exempt(plan->graph, index, requests[i].session))))
            return i;
    }
    return WAITGRAPH_NONE;
}

/* How many permits from the floor up to a request's limit have no holder that is stuck. */
static uint32_t count_free(const struct plan *plan, const struct mixed_request *request,
                           struct ahead *ahead)
{
    const struct mixed_queue *queue = &plan->graph->queues[request->queue];
    uint32_t range = request->limit - ahead->floor;
    uint32_t held = 0;

    if (ahead->counted_floor == ahead->floor && ahead->counted_limit == request->limit)
        return ahead->free_count;
    for (uint32_t i = queue->first_hold; i < queue->end_hold; i++) {
        const struct mixed_hold *hold = &plan->graph->holds[i];

        plan->space->work++;
        if (is_stuck(plan->space, session_node(plan->space, hold->session)))
            held += permits_below(hold, request->limit) - permits_below(hold, ahead->floor);
    }
    ahead->counted_floor = ahead->floor;
    ahead->counted_limit = request->limit;
    return ahead->free_count = held < range ? range - held : 0;
}

/* Which permits an earlier request takes depends on timing, so they count against every range. */
static bool has_its_turn(const struct plan *plan, uint32_t index, struct ahead *ahead)
{
    const struct mixed_request *request = &plan->graph->requests[index];

    if (is_stuck(plan->space, plan->space->nodes[index].gate))
        return false;
    if (request->limit == 0)
        return conflict_among(request->mode, ahead->waiting_modes) == 0 &&
               (conflict_among(request->mode, ahead->granted_modes) == 0 ||
                first_rival(plan, index) == WAITGRAPH_NONE);
    return (ahead->floor == 0 && ahead->taken == 0) ||
           (request->limit > ahead->floor &&
            count_free(plan, request, ahead) >= (uint64_t)request->count + ahead->taken);
}

/* Adds a request that is in the way. False if no later one of the queue can have its turn. */
static bool add_ahead(const struct plan *plan, uint32_t index, struct ahead *ahead)
{
    const struct mixed_request *request = &plan->graph->requests[index];
    const struct mixed_turns *turns = &plan->space->turns[request->queue];
    bool waits = is_stuck(plan->space, index);

    if (request->limit == 0) {
        *(waits ? &ahead->waiting_modes : &ahead->granted_modes) |= mode_bit(request->mode);
        return !waits || conflict_among(request->mode, turns->modes) != turns->modes;
    }
    if (!waits)
        ahead->taken += request->count;
    else if (request->limit > ahead->floor)
        ahead->floor = request->limit;
    return ahead->floor < turns->highest_limit;
}

static void grant_in_turn(struct plan *plan, uint32_t queue)
{
    struct mixed_turns *turns = &plan->space->turns[queue];
    struct ahead ahead = {0};

    for (uint32_t i = turns->head; i < plan->graph->queues[queue].end_request; i++) {
        plan->space->work++;
        if (is_stuck(plan->space, i) && has_its_turn(plan, i, &ahead))
            mixed_lower(plan->space, i);
        if (!is_in_the_way(plan, i))
            turns->head += turns->head == i && !is_stuck(plan->space, i);
        else if (!add_ahead(plan, i, &ahead))
            break;
    }
}

static void run_until_stalled(struct plan *plan)
{
    for (note_finished(plan); plan->first_dirty != WAITGRAPH_NONE; note_finished(plan)) {
        uint32_t queue = plan->first_dirty;

        plan->first_dirty = plan->space->turns[queue].next_dirty;
        plan->space->turns[queue].is_dirty = false;
        grant_in_turn(plan, queue);
    }
}

/* The walk's next node after one that is stuck. */
static uint32_t waits_for(const struct plan *plan, uint32_t at)
{
    struct mixed_space *space = plan->space;
    struct mixed_node *node = &space->nodes[at];

    if (is_request(space, at) && !is_stuck(space, node->gate)) {
        uint32_t rival = first_rival(plan, at);

        return is_stuck(space, rival) ? rival
                                      : session_node(space, plan->graph->requests[rival].session);
    }
    for (;; node->plan.cursor = space->edges[node->plan.cursor].next_in) {
        uint32_t from = space->edges[node->plan.cursor].from;

        space->work++;
        if (is_stuck(space, from) && space->nodes[from].plan.rank < node->plan.rank)
            return from;
    }
}

/* Walks from a stalled request to a cycle, and promotes the newest request there that will do. */
static void promote_from(struct plan *plan, uint32_t at)
{
    struct mixed_space *space = plan->space;
    const struct mixed_request *requests = plan->graph->requests;
    uint32_t chosen = WAITGRAPH_NONE;
    uint32_t start;

    for (space->visits++; space->nodes[at].visit != space->visits;
         at = space->nodes[at].plan.next) {
        space->nodes[at].visit = space->visits;
        space->nodes[at].plan.next = waits_for(plan, at);
    }
    start = at;
    do {
        uint32_t next = space->nodes[at].plan.next;

        if (is_request(space, next) && at == session_node(space, requests[next].session) &&
            !is_stuck(space, space->nodes[next].gate) &&
            (chosen == WAITGRAPH_NONE || is_newer(&requests[next], &requests[chosen])))
            chosen = next;
        at = next;
    } while (at != start);
    space->nodes[chosen].plan.is_promoted = true;
    mixed_lower(space, chosen);
}

static void start(struct plan *plan)
{
    struct mixed_space *space = plan->space;
    const struct mixed_graph *graph = plan->graph;

    for (uint32_t i = 0; i < space->done_count; i++) {
        struct mixed_node *node = &space->nodes[space->done[i]];

        node->plan.rank = i;
        node->plan.cursor = node->first_in;
        node->plan.first_hold = WAITGRAPH_NONE;
        node->plan.is_promoted = node->plan.is_placed = false;
    }
    for (uint32_t i = 0; i < graph->hold_count; i++) {
        struct mixed_node *holder = &space->nodes[session_node(space, graph->holds[i].session)];

        space->next_hold[i] = holder->plan.first_hold;
        holder->plan.first_hold = i;
    }
    for (uint32_t i = 0; i < graph->queue_count; i++) {
        space->turns[i] = (struct mixed_turns){.head = graph->queues[i].first_request,
                                               .first_ended = WAITGRAPH_NONE};
        mark_dirty(plan, i);
    }
    for (uint32_t i = 0; i < graph->request_count; i++) {
        const struct mixed_request *request = &graph->requests[i];
        struct mixed_turns *turns = &space->turns[request->queue];

        if (request->limit == 0)
            turns->modes |= mode_bit(request->mode);
        else if (request->limit > turns->highest_limit)
            turns->highest_limit = request->limit;
    }
    mixed_restart(space, true);
}

/* Lists each queue's requests as their sessions finished, up to its last promoted one. */
static void list_by_finish(const struct plan *plan)
{
    struct mixed_space *space = plan->space;

    for (uint32_t i = space->done_count; i > 0; i--) {
        uint32_t session = space->done[i - 1] - session_node(space, 0);
        uint32_t index = session < plan->graph->session_count
                             ? plan->graph->sessions[session].request
                             : WAITGRAPH_NONE;

        if (index == WAITGRAPH_NONE || plan->graph->requests[index].gone)
            continue;

        struct mixed_turns *turns = &space->turns[plan->graph->requests[index].queue];

        turns->has_promotion |= space->nodes[index].plan.is_promoted;
        if (turns->has_promotion) {
            space->nodes[index].plan.next = turns->first_ended;
            turns->first_ended = index;
        }
    }
}

/* Puts the listed requests at the front of their queue. Returns the new count of moves. */
static uint32_t add_moves(const struct plan *plan, uint32_t queue, uint32_t count)
{
    struct mixed_node *nodes = plan->space->nodes;
    const struct mixed_request *requests = plan->graph->requests;
    uint32_t head = plan->graph->queues[queue].first_request;

    for (uint32_t i = plan->space->turns[queue].first_ended; i != WAITGRAPH_NONE;
         i = nodes[i].plan.next) {
        while (head < i && (nodes[head].plan.is_placed || requests[head].gone ||
                            !conflict_counts(RECORD_WAITING, requests[head].is_skipped)))
            head++;
        if (head < i)
            plan->space->moves[count++] =
                (struct waitgraph_move){i, head, nodes[i].plan.is_promoted};
        nodes[i].plan.is_placed = true;
    }
    return count;
}

uint32_t mixed_plan(struct mixed_space *space, const struct waitgraph_move **out)
{
    struct plan plan = {.space = space, .graph = space->graph, .first_dirty = WAITGRAPH_NONE};
    uint32_t count = 0;

    start(&plan);
    run_until_stalled(&plan);
    for (uint32_t i = 0; is_request(space, i); i++) {
        while (is_stuck(space, i)) {
            promote_from(&plan, i);
            run_until_stalled(&plan);
        }
    }
    list_by_finish(&plan);
    for (uint32_t i = 0; i < plan.graph->queue_count; i++)
        count = add_moves(&plan, i, count);
    *out = space->moves;
    return count;
}
