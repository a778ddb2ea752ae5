#include "daemon/deadlock/capture.h"

#include "common/mode.h"
#include "daemon/deadlock/any_wait.h"
#include "shm/lock/nest.h"

#include <stdlib.h>

bool capture_init(struct capture *capture, const struct agent *agent)
{
    uint32_t slots = agent->table->slot_count;

    *capture = (struct capture){
        .agent = agent,
        .graph.waiters = calloc(slots, sizeof *capture->graph.waiters),
        .views = calloc(slots, sizeof *capture->views),
        .requests = calloc(slots, sizeof *capture->requests),
    };
    return capture->graph.waiters != NULL && capture->views != NULL && capture->requests != NULL;
}

void capture_deinit(struct capture *capture)
{
    free(capture->graph.waiters);
    free(capture->graph.holds);
    free(capture->views);
    free(capture->requests);
    bucket_copy_deinit(&capture->copy);
}

enum wait_mix capture_read_waits(struct capture *capture, uint64_t max_order, int64_t begun_ns)
{
    const struct table *table = capture->agent->table;
    bool holding = false;
    bool is_mixed = false;

    capture->complete = true;
    capture->holder_waits = capture->nested_waits = false;
    capture->slots_used = table_slots_used(table);
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < capture->slots_used; slot++) {
        struct slot_view *view = &capture->views[slot];

        view->waiter = WAITGRAPH_NONE;
        view->peeked = view->latched = false;
        view->waiting = wait_read(table, slot, &view->wait) && view->wait.record != 0;
        if (!view->waiting)
            continue;

        bool is_nested = nest_is_awaited(table, slot);

        capture->holder_waits |= view->wait.order != 0;
        capture->nested_waits |= is_nested;
        view->waiting = view->wait.order <= max_order || view->wait.since_ns < begun_ns;
        holding |= view->waiting && view->wait.order != 0;
        is_mixed |= view->waiting && (is_nested || wait_is_for_semaphore(table, &view->wait));
    }
    if (!holding)
        return WAITS_HARMLESS;
    return is_mixed ? WAITS_MIXED : WAITS_PLAIN;
}

static struct slot_view *view_of(const struct capture *capture, const struct record_copy *record)
{
    bool waits = record->slot < capture->slots_used && capture->views[record->slot].waiting;

    return waits && record->mode != MODE_MARK ? &capture->views[record->slot] : NULL;
}

static bool is_new_request(const struct capture *capture, const struct record_copy *record)
{
    return record->state == RECORD_WAITING && record->mode != MODE_MARK &&
           capture_is_unread(capture, record->slot, record->index);
}

void *capture_room_for_hold(struct capture *capture, void *holds, size_t count, size_t *capacity,
                            size_t hold_size)
{
    if (count < *capacity)
        return holds;
    holds = reallocarray(holds, 2 * count + 64, hold_size);
    if (holds != NULL)
        *capacity = 2 * count + 64;
    else
        capture->complete = false;
    return holds;
}

/* Until resolve_holders, a hold names its holder by slot. */
static void add_hold(struct capture *capture, const struct record_copy *record)
{
    struct waitgraph *graph = &capture->graph;
    struct waitgraph_hold *holds = capture_room_for_hold(capture, graph->holds, graph->hold_count,
                                                         &capture->hold_capacity, sizeof *holds);

    if (holds == NULL)
        return;
    graph->holds = holds;
    holds[graph->hold_count++] =
        (struct waitgraph_hold){record->slot, capture->queue_count, record->index, record->mode};
}

static int compare_tickets(const void *left, const void *right)
{
    uint64_t a = ((const struct queued_request *)left)->ticket;
    uint64_t b = ((const struct queued_request *)right)->ticket;

    return (a > b) - (a < b);
}

/* Adds the waiters of one key of the copied bucket, and those of its holders that wait. */
static void add_queue(struct capture *capture, uint32_t group)
{
    struct waitgraph *graph = &capture->graph;
    struct queued_request *requests = capture->requests;
    uint32_t start = graph->waiter_count;
    uint32_t end = start;
    uint32_t holds_before = graph->hold_count;
    bool sorted = true;

    for (size_t i = 0; i < capture->copy.count; i++) {
        const struct record_copy *record = &capture->copy.records[i];

        if (record->group != group || view_of(capture, record) == NULL)
            continue;
        if (record->state != RECORD_WAITING && conflict_counts(record->state, false)) {
            add_hold(capture, record);
        } else if (is_new_request(capture, record)) {
            sorted &= end == start || requests[end - 1].ticket < record->ticket;
            capture->views[record->slot].peeked = true;
            requests[end++] = (struct queued_request){record->ticket, record->slot, record->mode,
                                                      record->is_skipped};
        }
    }
    /* No edge leaves a queue whose holders all run, so no cycle passes through it. */
    if (graph->hold_count == holds_before)
        return;
    if (!sorted)
        qsort(&requests[start], end - start, sizeof *requests, compare_tickets);

    for (uint32_t i = start; i < end; i++) {
        struct slot_view *view = &capture->views[requests[i].slot];

        view->waiter = i;
        graph->waiters[i] = (struct waitgraph_waiter){view->wait.order,
                                                      view->wait.since_ns,
                                                      capture->queue_count,
                                                      requests[i].mode,
                                                      false,
                                                      requests[i].is_skipped};
    }
    graph->waiter_count = end;
    capture->queue_count++;
}

bool capture_needs_bucket(const struct capture *capture, const struct slot_view *view)
{
    const struct table *table = capture->agent->table;

    return !view->peeked && !table_is_retired(table) && any_wait_continues(table, &view->wait);
}

void capture_check_bucket(struct capture *capture, const struct slot_view *view,
                          enum peek_result result)
{
    if (result == PEEK_EXACT && !capture_needs_bucket(capture, view))
        return;
    capture->complete = false;
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < capture->slots_used; slot++)
        capture->views[slot].peeked |= capture->views[slot].wait.bucket == view->wait.bucket;
}

void capture_note_latched(struct capture *capture, uint32_t bucket)
{
    capture->complete = false;
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < capture->slots_used; slot++)
        capture->views[slot].latched |= capture->views[slot].wait.bucket == bucket;
}

static void add_bucket_of(struct capture *capture, const struct slot_view *view)
{
    if (!capture_needs_bucket(capture, view))
        return;

    enum peek_result result = bucket_peek(capture->agent, view->wait.bucket, &capture->copy);

    for (size_t i = 0; i < capture->copy.count; i++)
        if (is_new_request(capture, &capture->copy.records[i]))
            add_queue(capture, capture->copy.records[i].group);
    capture_check_bucket(capture, view, result);
}

static void resolve_holders(struct capture *capture)
{
    struct waitgraph *graph = &capture->graph;
    uint32_t kept = 0;

    for (uint32_t i = 0; i < graph->hold_count; i++) {
        struct waitgraph_hold hold = graph->holds[i];

        hold.waiter = capture->views[hold.waiter].waiter;
        if (hold.waiter != WAITGRAPH_NONE)
            graph->holds[kept++] = hold;
    }
    graph->hold_count = kept;
}

void capture_take(struct capture *capture)
{
    capture->graph.waiter_count = 0;
    capture->graph.hold_count = 0;
    capture->queue_count = 0;

    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < capture->slots_used; slot++) {
        const struct slot_view *view = &capture->views[slot];

        if (view->waiting &&
            (view->wait.serial != view->acyclic_serial || view->wait.order != view->acyclic_order))
            add_bucket_of(capture, view);
    }
    for (uint32_t i = 0; i < capture->graph.hold_count; i++)
        add_bucket_of(capture, &capture->views[capture->graph.holds[i].waiter]);
    resolve_holders(capture);
}

void capture_note_acyclic(struct capture *capture)
{
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < capture->slots_used; slot++) {
        struct slot_view *view = &capture->views[slot];

        view->acyclic_serial = view->waiting ? view->wait.serial : 0;
        view->acyclic_order = view->wait.order;
    }
}

void capture_forget_acyclic(struct capture *capture)
{
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < capture->slots_used; slot++)
        capture->views[slot].acyclic_serial = 0;
}

void capture_refresh(struct capture *capture)
{
    for (uint32_t i = 0; i < capture->graph.waiter_count; i++) {
        struct waitgraph_waiter *waiter = &capture->graph.waiters[i];

        if (!waiter->gone)
            waiter->gone = !wait_continues(capture->agent->table, capture_wait(capture, i));
    }
}
