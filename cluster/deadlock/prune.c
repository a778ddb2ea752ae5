#include "cluster/deadlock/prune.h"

enum {
    KINDS_REMEMBERED = 8 /* of requests in one run of bystanders: all the modes of a lock */
};

struct session_note {
    uint32_t queue;      /* of its request, or WAITGRAPH_NONE */
    uint32_t first_hold; /* a list through hold_note.next */
    uint32_t first_child, next_sibling;
    uint32_t index;  /* in the pruned report, or WAITGRAPH_NONE */
    bool leads_out;  /* it may be waiting for a petition */
    bool is_reached; /* and a hold of a cluster key may be waiting for it */
    bool is_needed;  /* so it is, and not just for its place in a queue */
};

struct queue_note {
    bool leads_out, is_reached;
};

struct hold_note {
    uint32_t queue, next;
};

struct pruning {
    const struct report *whole;
    struct report *out;
    struct session_note *sessions;
    struct queue_note *queues;
    struct hold_note *holds;
    uint32_t *work; /* sessions; a search adds each once */
    uint32_t work_count;
    uint32_t most_sessions;
    bool is_cut;
};

static void link_all(struct pruning *pruning)
{
    const struct report *whole = pruning->whole;
    struct session_note *notes = pruning->sessions;

    for (uint32_t i = 0; i < whole->sessions.count; i++)
        notes[i] = (struct session_note){.queue = WAITGRAPH_NONE,
                                         .first_hold = WAITGRAPH_NONE,
                                         .first_child = WAITGRAPH_NONE,
                                         .index = WAITGRAPH_NONE};
    for (uint32_t i = 0; i < whole->sessions.count; i++) {
        uint32_t parent = whole->sessions.at[i].parent;

        if (parent != WAITGRAPH_NONE) {
            notes[i].next_sibling = notes[parent].first_child;
            notes[parent].first_child = i;
        }
    }
    for (uint32_t i = 0; i < whole->queues.count; i++) {
        const struct report_queue *queue = &whole->queues.at[i];

        for (uint32_t j = queue->first_request; j < queue->end_request; j++)
            notes[whole->requests.at[j].session].queue = i;
        for (uint32_t j = queue->first_hold; j < queue->end_hold; j++) {
            struct session_note *holder = &notes[whole->holds.at[j].session];

            pruning->holds[j] = (struct hold_note){i, holder->first_hold};
            holder->first_hold = j;
        }
    }
}

static void session_leads_out(struct pruning *pruning, uint32_t session)
{
    if (session == WAITGRAPH_NONE || pruning->sessions[session].leads_out)
        return;
    pruning->sessions[session].leads_out = true;
    pruning->work[pruning->work_count++] = session;
}

static void queue_leads_out(struct pruning *pruning, uint32_t index)
{
    const struct report_queue *queue = &pruning->whole->queues.at[index];

    if (pruning->queues[index].leads_out)
        return;
    pruning->queues[index].leads_out = true;
    for (uint32_t i = queue->first_request; i < queue->end_request; i++)
        session_leads_out(pruning, pruning->whole->requests.at[i].session);
}

/* Modes are ignored, since a request may wait for any holder by way of the queue's order. */
static void search_back_from_petitions(struct pruning *pruning)
{
    const struct report *whole = pruning->whole;

    for (uint32_t i = 0; i < whole->queues.count; i++)
        if (whole->queues.at[i].kind == QUEUE_CLUSTER)
            queue_leads_out(pruning, i);
    while (pruning->work_count > 0) {
        uint32_t session = pruning->work[--pruning->work_count];

        session_leads_out(pruning, whole->sessions.at[session].parent);
        for (uint32_t i = pruning->sessions[session].first_hold; i != WAITGRAPH_NONE;
             i = pruning->holds[i].next)
            queue_leads_out(pruning, pruning->holds[i].queue);
    }
}

static void reach_session(struct pruning *pruning, uint32_t session, bool is_needed)
{
    struct session_note *note = &pruning->sessions[session];

    if (!note->leads_out)
        return;
    note->is_needed |= is_needed;
    if (!note->is_reached)
        pruning->work[pruning->work_count++] = session;
    note->is_reached = true;
}

/* A petition waits for no other petition of its host. */
static void reach_queue(struct pruning *pruning, uint32_t index)
{
    const struct report *whole = pruning->whole;
    const struct report_queue *queue = &whole->queues.at[index];

    if (!pruning->queues[index].leads_out || pruning->queues[index].is_reached)
        return;
    pruning->queues[index].is_reached = true;
    for (uint32_t i = queue->first_hold; i < queue->end_hold; i++)
        reach_session(pruning, whole->holds.at[i].session, true);
    for (uint32_t i = queue->first_request; i < queue->end_request; i++)
        if (queue->kind != QUEUE_CLUSTER)
            reach_session(pruning, whole->requests.at[i].session, false);
}

static void search_from_cluster_holds(struct pruning *pruning)
{
    for (uint32_t i = 0; i < pruning->whole->queues.count; i++)
        if (pruning->whole->queues.at[i].kind == QUEUE_CLUSTER)
            reach_queue(pruning, i);
    for (uint32_t i = 0; i < pruning->work_count; i++) {
        struct session_note *note = &pruning->sessions[pruning->work[i]];

        if (note->queue != WAITGRAPH_NONE)
            reach_queue(pruning, note->queue);
        for (uint32_t child = note->first_child; child != WAITGRAPH_NONE;
             child = pruning->sessions[child].next_sibling) {
            reach_session(pruning, child, true);
            note->is_needed |= pruning->sessions[child].leads_out;
        }
    }
}

/*
 * Adds a session after its ancestors, or gives WAITGRAPH_NONE at the limit. Without all of them it
 * would seem to wait for holds from which it is exempt.
 */
/* NOLINTNEXTLINE(misc-no-recursion): a session has at most NEST_DEPTH_MAX ancestors. */
static uint32_t keep_session(struct pruning *pruning, uint32_t index)
{
    struct report_session session = pruning->whole->sessions.at[index];
    struct session_note *note = &pruning->sessions[index];
    struct report *out = pruning->out;

    if (note->index != WAITGRAPH_NONE)
        return note->index;
    if (session.parent != WAITGRAPH_NONE)
        session.parent = keep_session(pruning, session.parent);
    if (out->sessions.count >= pruning->most_sessions) {
        pruning->is_cut = true;
        return WAITGRAPH_NONE;
    }
    note->index = out->sessions.count;
    ARRAY_ADD(out->sessions, &out->failed, session);
    return note->index;
}

/* The kinds of request in a run of waiters that nobody waits for, except by queueing behind them.
 */
struct run {
    const struct report_request *kinds[KINDS_REMEMBERED];
    uint32_t count;
};

/* The first of each kind in a run stands for the others. */
static bool is_repeat(struct run *run, const struct report_request *request)
{
    for (uint32_t i = 0; i < run->count; i++)
        if (run->kinds[i]->mode == request->mode && run->kinds[i]->limit == request->limit &&
            run->kinds[i]->count == request->count)
            return true;
    if (run->count < KINDS_REMEMBERED)
        run->kinds[run->count++] = request;
    return false;
}

static void keep_requests(struct pruning *pruning, const struct report_queue *queue)
{
    struct run run = {0};

    for (uint32_t i = queue->first_request; i < queue->end_request; i++) {
        struct report_request request = pruning->whole->requests.at[i];

        if (pruning->sessions[request.session].is_needed)
            run.count = 0;
        else if (queue->kind == QUEUE_CLUSTER || request.is_skipped ||
                 is_repeat(&run, &pruning->whole->requests.at[i]))
            continue;
        request.session = keep_session(pruning, request.session);
        if (request.session != WAITGRAPH_NONE)
            ARRAY_ADD(pruning->out->requests, &pruning->out->failed, request);
    }
}

static void keep_holds(struct pruning *pruning, const struct report_queue *queue)
{
    for (uint32_t i = queue->first_hold; i < queue->end_hold; i++) {
        struct report_hold hold = pruning->whole->holds.at[i];

        if (!pruning->sessions[hold.session].is_needed)
            continue;
        if (pruning->out->holds.count == REPORT_HOLDS_MAX) {
            pruning->is_cut = true;
            return;
        }
        hold.session = keep_session(pruning, hold.session);
        if (hold.session != WAITGRAPH_NONE)
            ARRAY_ADD(pruning->out->holds, &pruning->out->failed, hold);
    }
}

static void keep_reached(struct pruning *pruning)
{
    struct report *out = pruning->out;

    for (uint32_t i = 0; i < pruning->whole->queues.count; i++) {
        const struct report_queue *queue = &pruning->whole->queues.at[i];
        uint32_t before = out->holds.count + out->requests.count;

        if (!pruning->queues[i].is_reached)
            continue;
        keep_requests(pruning, queue);
        keep_holds(pruning, queue);
        if (out->holds.count + out->requests.count > before)
            report_end_queue(out, *queue);
    }
}

bool report_prune(const struct report *whole, uint32_t most_sessions, struct report *out)
{
    struct pruning pruning = {
        .whole = whole,
        .out = out,
        .sessions = calloc(whole->sessions.count + 1, sizeof *pruning.sessions),
        .queues = calloc(whole->queues.count + 1, sizeof *pruning.queues),
        .holds = calloc(whole->holds.count + 1, sizeof *pruning.holds),
        .work = calloc(whole->sessions.count + 1, sizeof *pruning.work),
        .most_sessions = most_sessions,
    };

    out->incarnation = whole->incarnation;
    out->failed = whole->failed || pruning.sessions == NULL || pruning.queues == NULL ||
                  pruning.holds == NULL || pruning.work == NULL;
    if (!out->failed) {
        link_all(&pruning);
        search_back_from_petitions(&pruning);
        search_from_cluster_holds(&pruning);
        keep_reached(&pruning);
    }
    free(pruning.sessions);
    free(pruning.queues);
    free(pruning.holds);
    free(pruning.work);
    return !pruning.is_cut;
}
