#include "daemon/deadlock/scan.h"

#include "daemon/deadlock/capture.h"
#include "daemon/deadlock/confirm.h"
#include "daemon/deadlock/text.h"

#include <stdlib.h>

enum {
    /*
     * A scan ends once it has broken cycles of this many steps for each waiter, so that the thread
     * can handle notices or stop. Only long cycles that share most of their waiters come to that.
     */
    STEPS_PER_WAITER = 16
};

struct scan {
    struct capture capture;
    struct waitgraph_space *space;
    struct deadlock deadlock;
    bool resolved; /* something, in the current scan */
};

struct scan *scan_new(const struct agent *agent)
{
    struct scan *scan = calloc(1, sizeof *scan);

    if (scan == NULL)
        return NULL;
    scan->space = waitgraph_space_new();
    if (capture_init(&scan->capture, agent) && scan->space != NULL)
        return scan;
    scan_free(scan);
    return NULL;
}

void scan_free(struct scan *scan)
{
    if (scan == NULL)
        return;
    capture_deinit(&scan->capture);
    waitgraph_space_free(scan->space);
    free(scan);
}

static void describe_step(const struct capture *capture, const struct waitgraph_cycle *cycle,
                          uint32_t index, struct deadlock_step *out)
{
    const struct table *table = capture->agent->table;
    const struct queued_request *request = &capture->requests[cycle->steps[index].waiter];
    const struct waitgraph_hold *hold = &capture->graph.holds[cycle->steps[index].hold];
    uint32_t record = capture_wait(capture, cycle->steps[index].waiter)->record;
    struct record_copy peeked = {0};

    record_peek(table, record, &peeked);
    *out = (struct deadlock_step){
        .waiter = party_in_slot(table, request->slot),
        .holder = party_in_slot(table, capture->requests[hold->waiter].slot),
        .key = peeked.key,
        .wanted = request->mode,
        .held = hold->mode,
    };
    if (key_kind(peeked.key) == KEY_NAME)
        out->name_length = record_peek_name(table, &peeked, out->name, sizeof out->name);
}

static void describe(const struct capture *capture, const struct waitgraph_cycle *cycle,
                     struct deadlock *out)
{
    uint32_t last = cycle->length < DEADLOCK_STEPS_MAX ? cycle->length - 1 : DEADLOCK_STEPS_MAX - 1;

    out->length = cycle->length;
    out->step_count = last + 1;
    for (uint32_t i = 0; i <= last; i++)
        describe_step(capture, cycle, i < last ? i : cycle->length - 1, &out->steps[i]);
}

static bool is_latched(const struct capture *capture, uint32_t waiter)
{
    return capture->views[capture->requests[waiter].slot].latched;
}

/* Each try at a stuck latch takes milliseconds, so this scan tries that bucket no more. */
static void note_latched(struct capture *capture, uint32_t waiter)
{
    uint32_t bucket = capture_wait(capture, waiter)->bucket;

    capture->complete = false;
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < capture->slots_used; slot++)
        capture->views[slot].latched |= capture->views[slot].wait.bucket == bucket;
}

/* Says whether it ended the victim's wait. In any case it marks a waiter of the cycle as gone. */
static bool break_cycle(struct scan *scan, const struct waitgraph_cycle *cycle)
{
    struct capture *capture = &scan->capture;
    uint32_t victim = cycle->steps[0].waiter;
    enum wait_change change = WAIT_GONE;
    char report[REPORT_SIZE];

    if (!is_latched(capture, victim)) {
        describe(capture, cycle, &scan->deadlock);
        deadlock_text(&scan->deadlock, report);
        /* Last, so that it vouches for the description too, and is as fresh as can be. */
        if (!confirm_cycle(capture, cycle))
            return false;
        change = wait_break(capture->agent, capture_wait(capture, victim), report);
    }
    if (change == WAIT_CHANGED)
        deadlock_announce(&scan->deadlock);
    else if (change == WAIT_LATCHED)
        note_latched(capture, victim);
    capture->graph.waiters[victim].gone = true;
    return change == WAIT_CHANGED;
}

/* False if it stopped before the last cycle of hard edges. */
static bool break_cycles(struct scan *scan)
{
    uint32_t steps = 0;
    struct waitgraph_cycle cycle;

    while (waitgraph_next_victim(scan->space, &cycle)) {
        if (!break_cycle(scan, &cycle))
            continue;
        scan->resolved = true;
        steps += cycle.length;
        if (steps > STEPS_PER_WAITER * scan->capture.graph.waiter_count)
            return false;
    }
    return true;
}

/* After a move that fails it skips the rest of that queue's, since they count on it. */
static enum scan_result reorder(struct scan *scan)
{
    struct capture *capture = &scan->capture;
    const struct waitgraph_move *moves;
    uint32_t count = waitgraph_plan(scan->space, &moves);
    uint32_t failed_queue = WAITGRAPH_NONE;
    enum scan_result result = SCAN_PROGRESSED;

    for (const struct waitgraph_move *move = moves; move < moves + count; move++) {
        uint32_t queue = capture->graph.waiters[move->waiter].queue;

        if (queue == failed_queue)
            continue;

        enum wait_change change = wait_move(capture->agent, capture_wait(capture, move->waiter),
                                            capture_wait(capture, move->ahead_of));

        if (change == WAIT_LATCHED)
            result = SCAN_INCONCLUSIVE;
        if (change != WAIT_CHANGED)
            failed_queue = queue;
        else if (move->is_first)
            deadlock_log_count_reordering();
        scan->resolved |= change == WAIT_CHANGED;
    }
    /* The queues have changed, so another scan must look at all of them. */
    capture_forget_acyclic(capture);
    return result;
}

static enum scan_result resolve(struct scan *scan)
{
    struct capture *capture = &scan->capture;
    enum waitgraph_verdict verdict = waitgraph_search(scan->space, &capture->graph);

    if (verdict == WAITGRAPH_HARD_CYCLE && !break_cycles(scan))
        return SCAN_PROGRESSED;
    if (verdict == WAITGRAPH_HARD_CYCLE || verdict == WAITGRAPH_SOFT_CYCLE) {
        /* The waits that are left after this were all there at once, at the end of the capture. */
        capture_refresh(capture);
        verdict = waitgraph_search(scan->space, &capture->graph);
    }
    if (verdict == WAITGRAPH_SOFT_CYCLE)
        return reorder(scan);
    if (verdict != WAITGRAPH_NO_CYCLE || !capture->complete)
        return SCAN_INCONCLUSIVE;
    capture_note_acyclic(capture);
    return SCAN_CLEAR;
}

static struct scan_outcome run(struct scan *scan, uint64_t max_order, int64_t begun_ns)
{
    scan->resolved = false;
    capture_take(&scan->capture, max_order, begun_ns);

    enum scan_result result = resolve(scan);

    return (struct scan_outcome){result, scan->resolved, scan->capture.holder_waits};
}

struct scan_outcome scan_run(struct scan *scan, uint64_t max_order)
{
    return run(scan, max_order, INT64_MIN);
}

struct scan_outcome scan_run_full(struct scan *scan, uint64_t max_order, int64_t begun_ns)
{
    capture_forget_acyclic(&scan->capture);
    return run(scan, max_order, begun_ns);
}
