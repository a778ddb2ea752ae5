#include "daemon/deadlock/mixed/capture.h"

#include "daemon/deadlock/any_wait.h"
#include "shm/lock/nest.h"

#include <stdlib.h>
#include <string.h>

bool mixed_capture_init(struct mixed_capture *capture, struct capture *base)
{
    uint32_t slots = base->agent->table->slot_count;

    *capture = (struct mixed_capture){
        .base = base,
        .graph.sessions = calloc(slots, sizeof *capture->graph.sessions),
        .graph.requests = calloc(slots, sizeof *capture->graph.requests),
        .graph.queues = calloc(slots, sizeof *capture->graph.queues),
        .session_in = calloc(slots, sizeof *capture->session_in),
    };
    return capture->graph.sessions != NULL && capture->graph.requests != NULL &&
           capture->graph.queues != NULL && capture->session_in != NULL;
}

void mixed_capture_deinit(struct mixed_capture *capture)
{
    free(capture->graph.sessions);
    free(capture->graph.requests);
    free(capture->graph.holds);
    free(capture->graph.queues);
    free(capture->session_in);
    semaphore_bucket_deinit(&capture->semaphores);
}

static uint32_t session_in(const struct mixed_capture *capture, uint32_t slot)
{
    return slot < capture->base->slots_used ? capture->session_in[slot] : WAITGRAPH_NONE;
}

/* Finds a session in the graph, or adds it. WAITGRAPH_NONE if its slot has just changed hands. */
static uint32_t add_session(struct mixed_capture *capture, uint32_t slot, uint64_t id)
{
    struct mixed_graph *graph = &capture->graph;

    if (slot >= capture->base->slots_used)
        return WAITGRAPH_NONE;
    if (capture->session_in[slot] == WAITGRAPH_NONE) {
        capture->session_in[slot] = graph->session_count;
        graph->sessions[graph->session_count++] =
            (struct mixed_session){id, slot, WAITGRAPH_NONE, WAITGRAPH_NONE};
    }
    return graph->sessions[capture->session_in[slot]].id == id ? capture->session_in[slot]
                                                               : WAITGRAPH_NONE;
}

/*
 * Adds the ancestors that count as waiting for a session. A parent always has a lower id than its
 * child. Requiring that keeps the links from making a circle, whatever the table says.
 */
static void add_ancestors(struct mixed_capture *capture, uint32_t child)
{
    struct mixed_session *sessions = capture->graph.sessions;
    struct ancestry ancestry;

    nest_ancestry(capture->base->agent->table, sessions[child].slot, &ancestry);
    for (uint32_t i = 0; i < ancestry.count && !ancestry.ancestors[i].is_detached; i++) {
        uint32_t parent =
            add_session(capture, ancestry.ancestors[i].slot, ancestry.ancestors[i].session);

        if (parent == WAITGRAPH_NONE || sessions[parent].id >= sessions[child].id) {
            capture->base->complete = false;
            return;
        }
        sessions[child].parent = parent;
        child = parent;
    }
}

static void add_sessions(struct mixed_capture *capture)
{
    const struct capture *base = capture->base;

    memset(capture->session_in, 0xff, base->slots_used * sizeof *capture->session_in);
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < base->slots_used; slot++)
        if (base->views[slot].waiting)
            add_session(capture, slot, base->views[slot].wait.session);
    for (uint32_t i = 0, waiting = capture->graph.session_count; i < waiting; i++)
        if (nest_is_awaited(base->agent->table, capture->graph.sessions[i].slot))
            add_ancestors(capture, i);
}

/* Adds a hold to the queue that is being made, if its session is in the graph. */
static void add_hold(struct mixed_capture *capture, uint32_t slot, struct mixed_hold hold)
{
    struct mixed_graph *graph = &capture->graph;

    hold.session = session_in(capture, slot);
    hold.queue = graph->queue_count;
    if (hold.session == WAITGRAPH_NONE)
        return;
    if (hold.count != 0 && graph->hold_count > 0) {
        struct mixed_hold *last = &graph->holds[graph->hold_count - 1];

        if (last->queue == hold.queue && last->session == hold.session &&
            last->permit + last->count == hold.permit) {
            last->count++;
            return;
        }
    }

    struct mixed_hold *holds = capture_room_for_hold(capture->base, graph->holds, graph->hold_count,
                                                     &capture->hold_capacity, sizeof hold);

    if (holds != NULL) {
        graph->holds = holds;
        holds[graph->hold_count++] = hold;
    }
}

/* Adds a waiting record to the queue that is being made, if it is of a wait that was read. */
static void add_request(struct mixed_capture *capture, uint32_t slot, uint32_t record,
                        struct mixed_request request)
{
    if (!capture_is_unread(capture->base, slot, record))
        return;

    struct slot_view *view = &capture->base->views[slot];

    view->peeked = true;
    request.order = view->wait.order;
    request.since_ns = view->wait.since_ns;
    request.session = capture->session_in[slot];
    request.queue = capture->graph.queue_count;
    capture->graph.requests[capture->graph.request_count++] = request;
}

static struct mixed_queue begin_queue(const struct mixed_graph *graph)
{
    return (struct mixed_queue){.first_request = graph->request_count,
                                .first_hold = graph->hold_count};
}

/* A queue that has no requests is dropped. */
static void end_queue(struct mixed_graph *graph, struct mixed_queue queue)
{
    if (graph->request_count == queue.first_request) {
        graph->hold_count = queue.first_hold;
        return;
    }
    queue.end_request = graph->request_count;
    queue.end_hold = graph->hold_count;
    for (uint32_t i = queue.first_request; i < queue.end_request; i++)
        graph->sessions[graph->requests[i].session].request = i;
    graph->queues[graph->queue_count++] = queue;
}

static int compare_tickets(const void *left, const void *right)
{
    const struct mixed_request *a = left;
    const struct mixed_request *b = right;

    return (a->ticket > b->ticket) - (a->ticket < b->ticket);
}

/* Adds the lock for which a record of the copied bucket waits. */
static void add_lock(struct mixed_capture *capture, const struct record_copy *waiter)
{
    const struct bucket_copy *copy = &capture->base->copy;
    struct mixed_graph *graph = &capture->graph;
    struct mixed_queue queue = begin_queue(graph);

    queue.exempts_ancestors = conflict_ties(capture->base->agent->table, waiter->key) != NULL;
    for (const struct record_copy *record = copy->records; record < copy->records + copy->count;
         record++) {
        if (record->group != waiter->group || record->mode == MODE_MARK)
            continue;
        if (record->state == RECORD_WAITING)
            add_request(capture, record->slot, record->index,
                        (struct mixed_request){.ticket = record->ticket,
                                               .mode = record->mode,
                                               .is_skipped = record->is_skipped});
        else if (conflict_counts(record->state, false))
            add_hold(capture, record->slot,
                     (struct mixed_hold){.record = record->index, .mode = record->mode});
    }
    qsort(&graph->requests[queue.first_request], graph->request_count - queue.first_request,
          sizeof *graph->requests, compare_tickets);
    end_queue(graph, queue);
}

static enum peek_result add_locks(struct mixed_capture *capture, uint32_t bucket)
{
    struct bucket_copy *copy = &capture->base->copy;
    enum peek_result result = bucket_peek(capture->base->agent, bucket, copy);

    for (size_t i = 0; i < copy->count; i++)
        if (copy->records[i].state == RECORD_WAITING &&
            capture_is_unread(capture->base, copy->records[i].slot, copy->records[i].index))
            add_lock(capture, &copy->records[i]);
    return result;
}

static void add_semaphore(struct mixed_capture *capture, const struct semaphore_copy *semaphore)
{
    const struct semaphore_member *holders = &capture->semaphores.members[semaphore->first];
    const struct semaphore_member *waiters = holders + semaphore->holder_count;
    struct mixed_queue queue = begin_queue(&capture->graph);

    for (size_t i = 0; i < semaphore->holder_count; i++)
        add_hold(capture, holders[i].slot,
                 (struct mixed_hold){.permit = holders[i].permit, .count = 1});
    for (size_t i = 0; i < semaphore->waiter_count; i++)
        add_request(capture, waiters[i].slot, waiters[i].index,
                    (struct mixed_request){.limit = waiters[i].limit,
                                           .count = waiters[i].count,
                                           .is_skipped = waiters[i].is_skipped});
    end_queue(&capture->graph, queue);
}

static enum peek_result add_semaphores(struct mixed_capture *capture, uint32_t bucket)
{
    enum peek_result result = semaphore_peek(capture->base->agent, bucket, &capture->semaphores);

    for (size_t i = 0; i < capture->semaphores.count; i++)
        add_semaphore(capture, &capture->semaphores.semaphores[i]);
    return result;
}

void mixed_capture_take(struct mixed_capture *capture)
{
    struct capture *base = capture->base;
    const struct table *table = base->agent->table;
    struct mixed_graph *graph = &capture->graph;

    graph->session_count = graph->request_count = graph->hold_count = graph->queue_count = 0;
    add_sessions(capture);
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < base->slots_used; slot++) {
        const struct slot_view *view = &base->views[slot];

        if (view->waiting && capture_needs_bucket(base, view))
            capture_check_bucket(base, view,
                                 wait_is_for_semaphore(table, &view->wait)
                                     ? add_semaphores(capture, view->wait.bucket)
                                     : add_locks(capture, view->wait.bucket));
    }
}

void mixed_capture_refresh(struct mixed_capture *capture)
{
    for (uint32_t i = 0; i < capture->graph.request_count; i++)
        if (!capture->graph.requests[i].gone)
            capture->graph.requests[i].gone =
                !any_wait_continues(capture->base->agent->table, mixed_wait(capture, i));
}
