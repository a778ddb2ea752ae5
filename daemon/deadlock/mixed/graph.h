/*
 * Decides what to do about deadlocks among waits for locks and for semaphores, by sessions that may
 * be nested. It reads only its arguments, and knows nothing of the table.
 *
 * A cycle is not enough here, since any of a semaphore's holders may end a wait for it. So the
 * graph is reduced. A session finishes, and releases all that it holds, once its request has been
 * granted and its descendants have finished. A request is granted once enough of the holders in its
 * way have finished. The requests that are never granted are deadlocked.
 */
#ifndef DAEMON_DEADLOCK_MIXED_GRAPH_H
#define DAEMON_DEADLOCK_MIXED_GRAPH_H

#include "daemon/deadlock/waitgraph.h"

enum {
    /* A semaphore takes an edge for each hold and each different size of request. */
    MIXED_EDGES_MAX = 1 << 24
};

struct mixed_session {
    uint64_t id;      /* the caller's own */
    uint32_t slot;    /* the caller's own */
    uint32_t parent;  /* the session that counts as waiting for this one, or WAITGRAPH_NONE */
    uint32_t request; /* or WAITGRAPH_NONE if it runs */
};

struct mixed_request {
    uint64_t order; /* with since_ns as the tie-break, the greater is the newer wait */
    int64_t since_ns;
    uint64_t ticket; /* the caller's own */
    uint32_t session, queue;
    uint32_t limit, count; /* for a semaphore; 0 for a lock */
    uint8_t mode;          /* for a lock; 0 for a semaphore */
    bool gone;             /* its wait has ended, so its session runs */
    bool is_skipped;       /* it did not come when woken, so nobody waits behind it */
};

struct mixed_hold {
    uint32_t session, queue;
    uint32_t record;        /* the caller's own */
    uint32_t permit, count; /* of a semaphore: a run of consecutive permits */
    uint8_t mode;           /* of a lock */
};

/* One lock or semaphore. Its requests are consecutive and in order, and so are its holds. */
struct mixed_queue {
    uint32_t first_request, end_request;
    uint32_t first_hold, end_hold;
    bool exempts_ancestors; /* a request does not conflict with what its session's ancestors hold */
};

/* The holds of a session may be left out if neither it nor a descendant waits. */
struct mixed_graph {
    struct mixed_session *sessions;
    struct mixed_request *requests;
    struct mixed_hold *holds;
    struct mixed_queue *queues;
    uint32_t session_count, request_count, hold_count, queue_count;
};

/* A hold is in a request's way, and stays until next, of the holder or a descendant, is granted. */
struct mixed_step {
    uint32_t request, hold, next;
};

/*
 * Requests that block each other for good, whatever all other sessions do. The victim is the first
 * of them and the newest, and without it the others could all be granted.
 */
struct mixed_knot {
    const uint32_t *requests;
    /* The holds that show it. Requests for the same permits share those of the first. */
    const struct mixed_step *steps;
    const struct mixed_step *cycle; /* one cycle of the knot, from the victim */
    uint32_t request_count, step_count, cycle_length;
};

struct mixed_space;

/* A workspace, which grows to fit. NULL without memory. */
struct mixed_space *mixed_space_new(void);
void mixed_space_free(struct mixed_space *space);

/*
 * Reduces a graph as if no queue had an order. The workspace then refers to the graph. False
 * without memory, or if it takes more than MIXED_EDGES_MAX edges.
 */
bool mixed_reduce(struct mixed_space *space, struct mixed_graph *graph);

/* After mixed_reduce: whether some request can never be granted, however queues are ordered. */
bool mixed_is_deadlocked(const struct mixed_space *space);

/* Returns a request of the knot that is gone now, usually the victim, or WAITGRAPH_NONE to stop. */
typedef uint32_t mixed_resolver(const struct mixed_knot *knot, void *arg);

/*
 * After mixed_reduce: replays the waits from the oldest, and reports a knot for each that completes
 * a deadlock with the older ones that are not gone. It marks as gone what the resolver returns.
 * False if the resolver stopped it. Reduce the graph again before any other call.
 */
bool mixed_find_victims(struct mixed_space *space, mixed_resolver *resolve, void *arg);

/*
 * After mixed_reduce has found no deadlock: gives moves after which every request can be granted in
 * its turn, and returns their number, which is 0 if that is so already. They come queue by queue,
 * must be made in order within a queue, and lie in the workspace. A move's waiter is a request.
 */
uint32_t mixed_plan(struct mixed_space *space, const struct waitgraph_move **out);

#endif
