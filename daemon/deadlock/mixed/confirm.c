/*
 * tests/models/knot.pml checks the order of the steps.
 *
 * A session changes no hold while it waits, so its holds need only be read between two checks that
 * its wait continues. A running parent's holds need more, or this would pass for a deadlock:
 *
 *   1. The detector sees that parent A holds what B's child waits for.
 *   2. A releases it. Only then does B take what A's child waits for, ahead of that child.
 *   3. The detector sees B's hold.
 *
 * A hold in a waiter's way is only ever granted under the latch, which changes the bucket's
 * version. So the versions are read before and after the holds. If none has changed, every hold
 * that was seen was already there when the last version was first read.
 */
#include "daemon/deadlock/mixed/confirm.h"

#include "daemon/deadlock/any_wait.h"
#include "daemon/deadlock/confirm.h"
#include "daemon/deadlock/text.h"
#include "shm/core/liveness.h"

#include <stdlib.h>

enum {
    /* Other requests for the same keys change the versions too, but seldom this often in a row. */
    VERSION_TRIES = 16
};

static uint32_t ended_wait(const struct mixed_capture *capture, const struct mixed_knot *knot)
{
    for (uint32_t i = 0; i < knot->request_count; i++)
        if (!any_wait_continues(capture->base->agent->table,
                                mixed_wait(capture, knot->requests[i])))
            return knot->requests[i];
    return WAITGRAPH_NONE;
}

static int compare_permits(const void *permit, const void *member)
{
    uint32_t wanted = *(const uint32_t *)permit;
    uint32_t held = ((const struct semaphore_member *)member)->permit;

    return (wanted > held) - (wanted < held);
}

/* Copies a request's bucket afresh, and finds its semaphore. NULL unless it waits as captured. */
static const struct semaphore_copy *semaphore_of(struct mixed_capture *capture, uint32_t index)
{
    const struct mixed_request *request = &capture->graph.requests[index];
    const struct wait *wait = mixed_wait(capture, index);
    struct semaphore_bucket *copy = &capture->semaphores;
    const struct semaphore_member *waiter;

    if (semaphore_peek(capture->base->agent, wait->bucket, copy) != PEEK_EXACT) {
        capture_note_latched(capture->base, wait->bucket);
        return NULL;
    }

    const struct semaphore_copy *semaphore = request_in_semaphores(copy, wait, &waiter);

    return semaphore != NULL && waiter->limit == request->limit && waiter->count == request->count
               ? semaphore
               : NULL;
}

static bool permits_are_held(const struct mixed_capture *capture,
                             const struct semaphore_copy *semaphore, const struct mixed_hold *hold)
{
    const struct semaphore_member *holders = &capture->semaphores.members[semaphore->first];
    const struct semaphore_member *first =
        bsearch(&hold->permit, holders, semaphore->holder_count, sizeof *holders, compare_permits);

    if (first == NULL || (size_t)(first - holders) + hold->count > semaphore->holder_count)
        return false;
    for (uint32_t i = 0; i < hold->count; i++)
        if (first[i].permit != hold->permit + i ||
            first[i].slot != capture->graph.sessions[hold->session].slot)
            return false;
    return true;
}

/* A request one of whose steps is not in the table, or WAITGRAPH_NONE. */
static uint32_t missing_hold(struct mixed_capture *capture, const struct mixed_knot *knot)
{
    const struct mixed_graph *graph = &capture->graph;
    const struct semaphore_copy *semaphore = NULL;

    for (uint32_t i = 0; i < knot->step_count; i++) {
        uint32_t request = knot->steps[i].request;
        const struct mixed_hold *hold = &graph->holds[knot->steps[i].hold];

        if (graph->requests[request].limit == 0) {
            if (!confirm_lock_edge(capture->base->agent->table, mixed_wait(capture, request),
                                   graph->requests[request].mode,
                                   graph->sessions[hold->session].slot, hold->record, hold->mode))
                return request;
            continue;
        }
        /* A request's steps are consecutive, so one copy serves them all. */
        if (i == 0 || knot->steps[i - 1].request != request)
            semaphore = semaphore_of(capture, request);
        if (semaphore == NULL || !permits_are_held(capture, semaphore, hold))
            return request;
    }
    return WAITGRAPH_NONE;
}

/*
 * Reads the word of each bucket in which an ancestor's hold counts, and keeps it with the request
 * that waits there or, the second time, compares it. Returns a request whose bucket is latched or
 * has changed, or WAITGRAPH_NONE.
 */
static uint32_t unsteady_bucket(struct mixed_capture *capture, const struct mixed_knot *knot,
                                bool is_second)
{
    for (uint32_t i = 0; i < knot->step_count; i++) {
        const struct wait *wait = mixed_wait(capture, knot->steps[i].request);
        uint64_t *kept = &capture->base->views[wait->slot].bucket_word;

        if (!mixed_step_is_nested(&capture->graph, knot->steps[i]))
            continue;

        /* Pairs with latch_release. */
        uint64_t word = ACQUIRE(*table_bucket(capture->base->agent->table, wait->bucket));

        if ((word & BUCKET_OWNER) != 0 || (is_second && word != *kept))
            return knot->steps[i].request;
        *kept = word;
    }
    return WAITGRAPH_NONE;
}

static uint32_t unconfirmed_hold(struct mixed_capture *capture, const struct mixed_knot *knot)
{
    uint32_t request = WAITGRAPH_NONE;

    for (unsigned tries = 0; tries < VERSION_TRIES; tries++) {
        request = unsteady_bucket(capture, knot, false);
        if (request != WAITGRAPH_NONE)
            continue;
        request = missing_hold(capture, knot);
        if (request != WAITGRAPH_NONE)
            break;
        /* Pairs with the fence in try_take, as in bucket_peek. */
        atomic_thread_fence(memory_order_acquire);
        request = unsteady_bucket(capture, knot, true);
        if (request == WAITGRAPH_NONE)
            break;
    }
    return request;
}

/* A session that has died goes on holding, and waiting for its descendants, while it is kept. */
static bool ancestor_lasts(const struct agent *agent, const struct mixed_session *ancestor)
{
    const struct slot *slot = &agent->table->slots[ancestor->slot];
    uint32_t state = GET(slot->state);

    if (GET(slot->session) != ancestor->id || state == SLOT_LEFT)
        return false;
    return (state == SLOT_LIVE && !liveness_is_dead(agent, ancestor->id)) ||
           liveness_is_locked(agent->liveness.fd, ancestor->id, LIVENESS_KEEPS) > 0;
}

/* A tie lasts as long as both its sessions, so one that is there now was there all along. */
static uint32_t ended_session(const struct mixed_capture *capture, const struct mixed_knot *knot)
{
    const struct agent *agent = capture->base->agent;
    const struct mixed_graph *graph = &capture->graph;

    for (uint32_t i = 0; i < knot->step_count; i++) {
        struct mixed_step step = knot->steps[i];
        const struct mixed_session *holder = &graph->sessions[graph->holds[step.hold].session];

        if (mixed_step_is_nested(graph, step) &&
            !(nest_works_for(agent->table, mixed_wait(capture, step.next)->slot, holder->slot) &&
              ancestor_lasts(agent, holder)))
            return step.request;
    }
    for (uint32_t i = 0; i < knot->request_count; i++)
        if (!confirm_waiter_is_alive(agent, mixed_wait(capture, knot->requests[i])))
            return knot->requests[i];
    return WAITGRAPH_NONE;
}

uint32_t confirm_knot(struct mixed_capture *capture, const struct mixed_knot *knot)
{
    uint32_t request = ended_wait(capture, knot);

    if (request != WAITGRAPH_NONE)
        return request;
    request = unconfirmed_hold(capture, knot);
    if (request == WAITGRAPH_NONE)
        request = ended_wait(capture, knot);
    if (request == WAITGRAPH_NONE)
        request = ended_session(capture, knot);
    /* That request may still wait, and be in another deadlock. */
    if (request != WAITGRAPH_NONE)
        capture->base->complete = false;
    return request;
}
