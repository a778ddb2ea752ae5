/*
 * Decides what to do about the cycles among waiters. It reads only its arguments, does not recurse,
 * and knows nothing of the table. A waiter has a hard edge to each other waiter that holds its key
 * in a conflicting mode, and a soft edge to each conflicting waiter ahead of it in its queue.
 */
#ifndef DAEMON_DEADLOCK_WAITGRAPH_H
#define DAEMON_DEADLOCK_WAITGRAPH_H

#include <stdbool.h>
#include <stdint.h>

#define WAITGRAPH_NONE UINT32_MAX

struct waitgraph_waiter {
    uint64_t order; /* with since_ns as the tie-break, the greater is the newer wait */
    int64_t since_ns;
    uint32_t queue;  /* from 0 up, without gaps */
    uint8_t mode;    /* 1 to 8 */
    bool gone;       /* counts as absent, with its holds */
    bool is_skipped; /* it did not come for its lock, so no soft edge leads to it */
};

struct waitgraph_hold {
    uint32_t waiter;
    uint32_t queue;
    uint32_t record; /* the caller's own */
    uint8_t mode;
};

/* The waiters come queue by queue, each queue in its order. */
struct waitgraph {
    struct waitgraph_waiter *waiters;
    struct waitgraph_hold *holds;
    uint32_t waiter_count, hold_count;
};

/* A waiter of a cycle, and the hold by which the next one blocks it. */
struct waitgraph_step {
    uint32_t waiter, hold;
};

/* A cycle of hard edges. It points into the workspace, until that is next used. */
struct waitgraph_cycle {
    const struct waitgraph_step *steps;
    uint32_t length;
};

struct waitgraph_move {
    uint32_t waiter, ahead_of;
    bool is_first; /* of the moves that dissolve one set of connected cycles */
};

enum waitgraph_verdict {
    WAITGRAPH_NO_CYCLE,
    WAITGRAPH_HARD_CYCLE, /* some cycle has only hard edges: go on with waitgraph_next_victim */
    WAITGRAPH_SOFT_CYCLE, /* every cycle has a soft edge: go on with waitgraph_plan */
    WAITGRAPH_NO_MEMORY,
};

struct waitgraph_space;

/* A workspace, which grows to fit. NULL without memory. */
struct waitgraph_space *waitgraph_space_new(void);
void waitgraph_space_free(struct waitgraph_space *space);

/* Says which kind of cycle the graph has. The workspace then refers to the graph. */
enum waitgraph_verdict waitgraph_search(struct waitgraph_space *space,
                                        const struct waitgraph *graph);

/*
 * Finds the next victim, which is the first waiter of the cycle: the oldest waiter that closes a
 * cycle of hard edges with older ones. Before it calls again, the caller must mark a waiter of the
 * cycle as gone. If that is the victim each time, no reported cycle has a second victim. False when
 * no cycle of hard edges is left; search again to learn of soft ones.
 */
bool waitgraph_next_victim(struct waitgraph_space *space, struct waitgraph_cycle *out);

/*
 * Gives the moves that dissolve every cycle and make no other, and returns their number. Unless a
 * waiter is skipped, no proper subset of the conflicting pairs that they swap would do that. They
 * come queue by queue, must be made in order within a queue, and lie in the workspace until that is
 * next used.
 */
uint32_t waitgraph_plan(struct waitgraph_space *space, const struct waitgraph_move **out);

#endif
