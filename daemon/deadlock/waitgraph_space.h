/*
 * The wait-for graph as the searches see it. Edges lead through two kinds of shared node, so that
 * there are at most 18 a waiter and one a hold, however many pairs conflict:
 *
 *   waiter -> holders (of one key in one mode) -> waiter
 *   waiter -> prefix (a waiter, and those of its mode ahead of it) -> waiter, or a shorter prefix
 *
 * A waiter that upgrades reaches itself through a holders node. That is no cycle: only a component
 * with two or more waiters has one.
 */
#ifndef DAEMON_DEADLOCK_WAITGRAPH_SPACE_H
#define DAEMON_DEADLOCK_WAITGRAPH_SPACE_H

#include "daemon/deadlock/waitgraph.h"
#include "shm/lock/conflict.h"

#include <stddef.h>

struct edge {
    uint32_t from, to;
    uint32_t next_out, next_in;
    uint32_t hold; /* on an edge from a holders node, else WAITGRAPH_NONE */
};

enum direction {
    FORWARD,
    BACKWARD,
};

/* How one half of a search for a cycle came to a node. */
struct visit {
    uint32_t search; /* the visit counts only if this is the current search's number */
    uint32_t waiter; /* the nearest one on the way back to where the search began */
    uint32_t hold;   /* the last one on the way here */
};

/* Each algorithm has its own part of the union, and sets it up itself. */
struct node {
    uint32_t first_out, first_in;
    uint32_t component; /* its strongly connected one, or WAITGRAPH_NONE unless that has a cycle */
    union {
        struct {
            uint32_t number, low, cursor, parent;
            bool on_stack;
        } tarjan;
        struct visit visits[2]; /* by direction */
        struct {
            uint32_t next;         /* in a list of the waiters for one mode of one key */
            uint32_t cursor;       /* a holders node's next edge to follow */
            uint32_t parent;       /* the waiter to return to */
            uint32_t trail_before; /* how many nodes reached the path before it was entered */
            uint32_t place;        /* in the order of finishing */
            bool done, reaches_path, has_move;
        } plan;
    };
};

/* Nodes are numbered: the waiters, as many prefixes, then eight holders nodes a queue. */
struct waitgraph_space {
    const struct waitgraph *graph;
    struct node *nodes;
    struct edge *edges;
    uint32_t *stack;  /* has room for every node twice */
    uint32_t *sorted; /* waiters: by component after a search, or by age for choosing victims */
    struct waitgraph_step *cycle;
    struct waitgraph_move *moves;
    uint32_t node_count, edge_count, sorted_count;
    uint32_t admitted; /* how many of sorted are known to close no cycle of hard edges */
    uint32_t searches; /* for a cycle through one waiter */
    uint64_t work;     /* the edges and list entries examined so far, by which growth is judged */
    size_t node_capacity, edge_capacity, stack_capacity;
    size_t sorted_capacity, cycle_capacity, move_capacity;
};

/* Makes the nodes and edges of a graph with at least one waiter. False without memory. */
bool waitgraph_build(struct waitgraph_space *space, const struct waitgraph *graph);

/* Prepares for waitgraph_next_victim, once the components by hard edges are known. */
void waitgraph_start_victims(struct waitgraph_space *space);

static inline uint32_t holders_node(const struct waitgraph *graph, uint32_t queue, unsigned mode)
{
    return 2 * graph->waiter_count + queue * MODE_LAST + mode - 1;
}

static inline bool node_is_waiter(const struct waitgraph_space *space, uint32_t node)
{
    return node < space->graph->waiter_count;
}

static inline bool node_is_prefix(const struct waitgraph_space *space, uint32_t node)
{
    return !node_is_waiter(space, node) && node < 2 * space->graph->waiter_count;
}

#endif
