/*
 * Reads the graph from the table when semaphores or nested sessions wait. A running parent can
 * close a cycle by taking a lock, so nothing that an earlier scan found is relied on: this reads
 * the bucket of every wait. As in the plain capture, the graph may have stale edges.
 */
#ifndef DAEMON_DEADLOCK_MIXED_CAPTURE_H
#define DAEMON_DEADLOCK_MIXED_CAPTURE_H

#include "daemon/deadlock/capture.h"
#include "daemon/deadlock/mixed/graph.h"
#include "shm/semaphore/peek.h"

struct mixed_capture {
    struct capture *base; /* has the waits, and says whether the graph is complete */
    struct mixed_graph graph;
    uint32_t *session_in; /* by slot: its session in the graph, or WAITGRAPH_NONE */
    struct semaphore_bucket semaphores;
    size_t hold_capacity;
};

/* False without memory. Either way, mixed_capture_deinit follows. */
bool mixed_capture_init(struct mixed_capture *capture, struct capture *base);
void mixed_capture_deinit(struct mixed_capture *capture);

/* Makes the graph of the waits that capture_read_waits has just read. */
void mixed_capture_take(struct mixed_capture *capture);

/* Marks as gone the requests whose waits have ended. */
void mixed_capture_refresh(struct mixed_capture *capture);

static inline const struct wait *mixed_wait(const struct mixed_capture *capture, uint32_t request)
{
    const struct mixed_graph *graph = &capture->graph;

    return &capture->base->views[graph->sessions[graph->requests[request].session].slot].wait;
}

/* Whether a step's hold is an ancestor's, which can change it while the next request waits. */
static inline bool mixed_step_is_nested(const struct mixed_graph *graph, struct mixed_step step)
{
    return graph->holds[step.hold].session != graph->requests[step.next].session;
}

#endif
