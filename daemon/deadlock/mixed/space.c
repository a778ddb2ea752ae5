/* Builds the nodes and edges of a graph, and reduces it. */
#include "daemon/deadlock/mixed/space.h"

#include <stdlib.h>
#include <string.h>

struct mixed_space *mixed_space_new(void)
{
    return calloc(1, sizeof(struct mixed_space));
}

static void free_arrays(struct mixed_space *space)
{
    free(space->nodes);
    free(space->done);
    free(space->by_age);
    free(space->gone);
    free(space->members);
    free(space->next_hold);
    free(space->steps);
    free(space->cycle);
    free(space->turns);
    free(space->moves);
    free(space->edges);
    free(space->changes);
}

void mixed_space_free(struct mixed_space *space)
{
    if (space == NULL)
        return;
    free_arrays(space);
    free(space);
}

/* Gives every array room for count elements, and those for edges room for edge_count. */
static bool reserve(struct mixed_space *space, size_t count, size_t edge_count)
{
    if (count <= space->capacity && edge_count <= space->edge_capacity)
        return true;
    count = count > space->capacity ? 2 * count : space->capacity;
    edge_count = edge_count > space->edge_capacity ? 2 * edge_count : space->edge_capacity;
    free_arrays(space);
    space->capacity = space->edge_capacity = 0;
    space->nodes = calloc(count, sizeof *space->nodes);
    space->done = calloc(count, sizeof *space->done);
    space->by_age = calloc(count, sizeof *space->by_age);
    space->gone = calloc(count, sizeof *space->gone);
    space->members = calloc(count, sizeof *space->members);
    space->next_hold = calloc(count, sizeof *space->next_hold);
    space->cycle = calloc(count, sizeof *space->cycle);
    space->turns = calloc(count, sizeof *space->turns);
    space->moves = calloc(count, sizeof *space->moves);
    space->steps = calloc(count + edge_count, sizeof *space->steps);
    space->changes = calloc(count + edge_count, sizeof *space->changes);
    space->edges = calloc(edge_count, sizeof *space->edges);
    if (space->nodes == NULL || space->done == NULL || space->by_age == NULL ||
        space->gone == NULL || space->members == NULL || space->next_hold == NULL ||
        space->cycle == NULL || space->turns == NULL || space->moves == NULL ||
        space->steps == NULL || space->changes == NULL || space->edges == NULL)
        return false;
    space->capacity = count;
    space->edge_capacity = edge_count;
    return true;
}

static uint32_t add_node(struct mixed_space *space)
{
    struct mixed_node *node = &space->nodes[space->node_count];

    memset(node, 0, sizeof *node);
    node->first_out = node->first_in = WAITGRAPH_NONE;
    return space->node_count++;
}

/* An edge for which there is no room is only counted. */
static void add_edge(struct mixed_space *space, uint32_t from, uint32_t to, uint32_t weight,
                     uint32_t hold)
{
    struct mixed_node *nodes = space->nodes;
    uint32_t edge = space->edge_count++;

    if (edge >= space->edge_capacity)
        return;
    space->edges[edge] =
        (struct mixed_edge){from, to, nodes[from].first_out, nodes[to].first_in, weight, hold};
    nodes[from].first_out = nodes[to].first_in = edge;
    nodes[to].need += (int32_t)weight;
}

bool mixed_is_exempt(const struct mixed_graph *graph, uint32_t request, uint32_t holder)
{
    uint32_t session = graph->requests[request].session;

    if (graph->queues[graph->requests[request].queue].exempts_ancestors)
        while (session != holder && session != WAITGRAPH_NONE)
            session = graph->sessions[session].parent;
    return session == holder;
}

static uint32_t weight_of(const struct mixed_hold *hold, const struct mixed_request *request)
{
    if (request->limit != 0)
        return permits_below(hold, request->limit);
    return conflict_among(request->mode, mode_bit(hold->mode)) != 0;
}

static uint32_t slack_of(const struct mixed_space *space, const struct mixed_request *request)
{
    const struct mixed_graph *graph = space->graph;
    uint32_t session = request->session;
    uint32_t slack = 0;

    if (request->limit != 0)
        return request->limit - request->count;
    do {
        for (unsigned modes = conflict_among(request->mode, ALL_MODES); modes != 0;
             modes &= modes - 1)
            slack += space->nodes[session_node(space, session)].held[mode_lowest(modes)];
        session = graph->sessions[session].parent;
    } while (session != WAITGRAPH_NONE && graph->queues[request->queue].exempts_ancestors);
    return slack;
}

/* Finds a request's gate among those of its queue, which begin at first, or else makes one. */
static uint32_t gate_for(struct mixed_space *space, uint32_t index, uint32_t first)
{
    const struct mixed_graph *graph = space->graph;
    const struct mixed_request *request = &graph->requests[index];
    const struct mixed_queue *queue = &graph->queues[request->queue];
    uint32_t slack = slack_of(space, request);
    uint32_t gate;

    for (gate = first; gate < space->node_count; gate++) {
        const struct mixed_request *other = &graph->requests[space->nodes[gate].request];

        if (space->nodes[gate].slack == slack && other->mode == request->mode &&
            other->limit == request->limit)
            return gate;
    }
    gate = add_node(space);
    space->nodes[gate].request = index;
    space->nodes[gate].slack = slack;
    space->nodes[gate].need = -(int32_t)slack;
    for (uint32_t i = queue->first_hold;
         i < queue->end_hold && space->edge_count <= MIXED_EDGES_MAX; i++) {
        uint32_t weight = weight_of(&graph->holds[i], request);

        if (weight != 0)
            add_edge(space, session_node(space, graph->holds[i].session), gate, weight, i);
    }
    return gate;
}

static void add_queue(struct mixed_space *space, const struct mixed_queue *queue)
{
    const struct mixed_hold *holds = space->graph->holds;
    uint32_t first_gate = space->node_count;

    for (uint32_t i = queue->first_hold; i < queue->end_hold; i++)
        space->nodes[session_node(space, holds[i].session)].held[holds[i].mode]++;
    for (uint32_t i = queue->first_request; i < queue->end_request; i++) {
        space->nodes[i].gate = gate_for(space, i, first_gate);
        add_edge(space, space->nodes[i].gate, i, 1, WAITGRAPH_NONE);
    }
    for (uint32_t i = queue->first_hold; i < queue->end_hold; i++)
        space->nodes[session_node(space, holds[i].session)].held[holds[i].mode] = 0;
}

/* A session's own request is linked first, so that it comes last among the edges to the session. */
static void build(struct mixed_space *space)
{
    const struct mixed_graph *graph = space->graph;

    space->node_count = space->edge_count = space->change_count = space->visits = 0;
    while (space->node_count < graph->request_count + graph->session_count)
        add_node(space);
    for (uint32_t i = 0; i < graph->request_count; i++)
        add_edge(space, i, session_node(space, graph->requests[i].session), 1, WAITGRAPH_NONE);
    for (uint32_t i = 0; i < graph->session_count; i++)
        if (graph->sessions[i].parent != WAITGRAPH_NONE)
            add_edge(space, session_node(space, i), session_node(space, graph->sessions[i].parent),
                     1, WAITGRAPH_NONE);
    for (uint32_t i = 0; i < graph->queue_count; i++)
        add_queue(space, &graph->queues[i]);
    space->stuck_count = graph->request_count;
}

static void lower_by(struct mixed_space *space, uint32_t node, uint32_t amount)
{
    space->work++;
    if (!is_stuck(space, node))
        return;
    space->changes[space->change_count++] = (struct mixed_change){node, amount};
    space->nodes[node].need -= (int32_t)amount;
    if (is_stuck(space, node))
        return;
    space->done[space->done_count++] = node;
    space->stuck_count -= is_request(space, node);
}

/* Follows the edges of the done nodes from a place in their list, and of all that this adds. */
static void propagate(struct mixed_space *space, uint32_t next)
{
    for (; next < space->done_count; next++) {
        uint32_t first = space->nodes[space->done[next]].first_out;

        for (uint32_t i = first; i != WAITGRAPH_NONE; i = space->edges[i].next_out) {
            if (space->grants_in_turn && is_request(space, space->edges[i].to))
                break;
            lower_by(space, space->edges[i].to, space->edges[i].weight);
        }
    }
}

void mixed_lower(struct mixed_space *space, uint32_t node)
{
    uint32_t next = space->done_count;

    lower_by(space, node, 1);
    propagate(space, next);
}

void mixed_undo(struct mixed_space *space, struct mixed_savepoint point)
{
    while (space->change_count > point.change_count) {
        struct mixed_change change = space->changes[--space->change_count];

        space->nodes[change.node].need += (int32_t)change.amount;
        space->stuck_count += is_request(space, change.node);
    }
    space->done_count = point.done_count;
}

void mixed_restart(struct mixed_space *space, bool grants_in_turn)
{
    mixed_undo(space, (struct mixed_savepoint){0});
    space->grants_in_turn = grants_in_turn;
    for (uint32_t i = 0; i < space->node_count; i++)
        if (!is_stuck(space, i))
            space->done[space->done_count++] = i;
    propagate(space, 0);
    for (uint32_t i = 0; is_request(space, i); i++)
        if (space->graph->requests[i].gone)
            mixed_lower(space, i);
}

/* The edges are counted by building the graph, so one that does not fit is built a second time. */
bool mixed_reduce(struct mixed_space *space, struct mixed_graph *graph)
{
    size_t count = 2 * (size_t)graph->request_count + graph->session_count + graph->hold_count +
                   graph->queue_count + 1;

    space->graph = graph;
    for (size_t edges = count; edges <= MIXED_EDGES_MAX && reserve(space, count, edges);
         edges = space->edge_count) {
        build(space);
        if (space->edge_count <= space->edge_capacity && space->edge_count <= MIXED_EDGES_MAX) {
            mixed_restart(space, false);
            return true;
        }
    }
    return false;
}

bool mixed_is_deadlocked(const struct mixed_space *space)
{
    return space->stuck_count > 0;
}
