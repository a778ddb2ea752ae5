/*
 * The graph as the reduction sees it. Every node has a count of what it still needs. When that
 * reaches zero the node is done, and lowers the counts of the nodes that its edges lead to:
 *
 *   gate -> request -> session -> parent session
 *                      session -> the gates that its holds keep shut
 *
 * A gate stands for the holders in the way of all the equal requests of a queue, so that they need
 * no edges of their own. It opens when no more than its slack is still held. For count permits
 * below limit, the slack is limit - count. For a lock, it is the number of conflicting holds from
 * which the request is exempt. Those are of its own session or of ancestors, which cannot finish
 * before the request is granted, so the gate opens just when all the others have gone.
 */
#ifndef DAEMON_DEADLOCK_MIXED_SPACE_H
#define DAEMON_DEADLOCK_MIXED_SPACE_H

#include "daemon/deadlock/mixed/graph.h"
#include "shm/lock/conflict.h"

#include <stddef.h>

struct mixed_edge {
    uint32_t from, to;
    uint32_t next_out, next_in;
    uint32_t weight; /* by how much it lowers the count */
    uint32_t hold;   /* on an edge to a gate, else WAITGRAPH_NONE */
};

struct mixed_node {
    int32_t need;
    uint32_t first_out, first_in;
    uint32_t gate;    /* of a request */
    uint32_t request; /* of a gate: the first that has it */
    uint32_t slack;   /* of a gate */
    uint32_t visit;   /* the number of the last search that came here */
    /* Each algorithm has its own part of the union, and sets it up itself. */
    union {
        uint16_t held[MODE_LAST + 1]; /* a session's holds in the queue that is being built */
        uint32_t came_by;             /* the step of a knot that first led to a request */
        struct {
            uint32_t rank;       /* its place among the done nodes when queues had no order */
            uint32_t cursor;     /* the next edge to it that may come from a node that is stuck */
            uint32_t next;       /* on the walk; afterwards, the next request of its queue to end */
            uint32_t first_hold; /* of a session */
            bool is_promoted, is_placed;
        } plan;
    };
};

/* A lowering of a count, kept so that it can be undone. */
struct mixed_change {
    uint32_t node, amount;
};

/* What the plan keeps for a queue. */
struct mixed_turns {
    uint32_t head;       /* the requests before this are in nobody's way any more */
    uint32_t next_dirty; /* in the list of the queues where something may be granted */
    uint32_t first_ended;
    uint32_t highest_limit;
    unsigned modes; /* the set that is asked for */
    bool is_dirty, has_promotion;
};

/* Nodes are numbered: the requests, the sessions, then the gates. */
struct mixed_space {
    struct mixed_graph *graph;
    struct mixed_node *nodes;
    struct mixed_edge *edges;
    struct mixed_change *changes;
    uint32_t *done; /* nodes, in the order in which they became so */
    uint32_t node_count, edge_count, change_count, done_count;
    uint32_t stuck_count; /* of the requests */
    uint32_t visits;      /* how many searches there have been */
    bool grants_in_turn;  /* an open gate does not grant its requests; the plan does that */
    uint64_t work;        /* the edges and entries examined so far, by which growth is judged */

    /* Room for the algorithms. */
    uint32_t *by_age, *gone, *members; /* requests */
    uint32_t *next_hold;               /* by hold: another of the same session */
    struct mixed_step *steps, *cycle;
    struct mixed_turns *turns;
    struct waitgraph_move *moves;
    size_t capacity, edge_capacity;
};

/* Lowers a node's count, unless it is done, and does all that follows from that. */
void mixed_lower(struct mixed_space *space, uint32_t node);

/* A point to go back to. */
struct mixed_savepoint {
    uint32_t change_count, done_count;
};

static inline struct mixed_savepoint mixed_save(const struct mixed_space *space)
{
    return (struct mixed_savepoint){space->change_count, space->done_count};
}

void mixed_undo(struct mixed_space *space, struct mixed_savepoint point);

/* Undoes everything, and reduces the graph from the start. */
void mixed_restart(struct mixed_space *space, bool grants_in_turn);

/* Whether a session's holds on a request's lock do not block that request. */
bool mixed_is_exempt(const struct mixed_graph *graph, uint32_t request, uint32_t holder);

/* How many of a hold's permits are below a limit. */
static inline uint32_t permits_below(const struct mixed_hold *hold, uint32_t limit)
{
    if (hold->permit >= limit)
        return 0;
    return limit - hold->permit < hold->count ? limit - hold->permit : hold->count;
}

static inline uint32_t session_node(const struct mixed_space *space, uint32_t session)
{
    return space->graph->request_count + session;
}

static inline bool is_request(const struct mixed_space *space, uint32_t node)
{
    return node < space->graph->request_count;
}

static inline bool is_stuck(const struct mixed_space *space, uint32_t node)
{
    return space->nodes[node].need > 0;
}

static inline bool is_newer(const struct mixed_request *a, const struct mixed_request *b)
{
    return a->order != b->order ? a->order > b->order : a->since_ns > b->since_ns;
}

#endif
