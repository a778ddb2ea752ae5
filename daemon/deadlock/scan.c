#include "daemon/deadlock/scan.h"

#include "daemon/deadlock/capture.h"
#include "daemon/deadlock/confirm.h"
#include "daemon/deadlock/mixed/scan.h"
#include "daemon/deadlock/remedy.h"
#include "daemon/deadlock/text.h"

#include <stdlib.h>

struct scan {
    struct capture capture;
    struct waitgraph_space *space;
    struct mixed_scan *mixed;
    struct deadlock deadlock;
    bool resolved; /* something, in the current scan */
};

struct scan *scan_new(const struct agent *agent)
{
    struct scan *scan = calloc(1, sizeof *scan);

    if (scan == NULL)
        return NULL;
    scan->space = waitgraph_space_new();
    if (capture_init(&scan->capture, agent))
        scan->mixed = mixed_scan_new(&scan->capture);
    if (scan->space != NULL && scan->mixed != NULL)
        return scan;
    scan_free(scan);
    return NULL;
}

void scan_free(struct scan *scan)
{
    if (scan == NULL)
        return;
    mixed_scan_free(scan->mixed);
    capture_deinit(&scan->capture);
    waitgraph_space_free(scan->space);
    free(scan);
}

static void describe(const struct capture *capture, const struct waitgraph_cycle *cycle,
                     struct deadlock *out)
{
    const struct table *table = capture->agent->table;

    deadlock_set_length(out, cycle->length);
    for (uint32_t i = 0; i < out->step_count; i++) {
        struct waitgraph_step step = cycle->steps[deadlock_place_of_step(out, i)];
        const struct waitgraph_hold *hold = &capture->graph.holds[step.hold];

        step_of_wait(&out->steps[i], table, capture_wait(capture, step.waiter));
        out->steps[i].holder = party_in_slot(table, capture->requests[hold->waiter].slot);
        out->steps[i].held = hold->mode;
    }
}

/* Says whether it ended the victim's wait. In any case it marks a waiter of the cycle as gone. */
static bool break_cycle(struct scan *scan, const struct waitgraph_cycle *cycle)
{
    struct capture *capture = &scan->capture;
    uint32_t victim = cycle->steps[0].waiter;
    bool is_broken = false;
    char report[REPORT_SIZE];

    if (!capture->views[capture->requests[victim].slot].latched) {
        describe(capture, cycle, &scan->deadlock);
        deadlock_text(&scan->deadlock, report);
        /* Last, so that it vouches for the description too, and is as fresh as can be. */
        if (!confirm_cycle(capture, cycle))
            return false;
        is_broken = remedy_break(capture, capture_wait(capture, victim), &scan->deadlock, report);
    }
    capture->graph.waiters[victim].gone = true;
    return is_broken;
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

static struct remedy_move move_at(const void *arg, const struct waitgraph_move *move)
{
    const struct capture *capture = arg;

    return (struct remedy_move){capture_wait(capture, move->waiter),
                                capture_wait(capture, move->ahead_of),
                                capture->graph.waiters[move->waiter].queue};
}

static enum scan_result reorder(struct scan *scan)
{
    const struct waitgraph_move *moves;
    uint32_t count = waitgraph_plan(scan->space, &moves);

    return remedy_reorder(&scan->capture, moves, count, move_at, &scan->capture, &scan->resolved);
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
    struct capture *capture = &scan->capture;
    enum wait_mix mix = capture_read_waits(capture, max_order, begun_ns);
    enum scan_result result = SCAN_CLEAR;

    scan->resolved = false;
    if (mix == WAITS_MIXED) {
        result = mixed_scan_run(scan->mixed, &scan->resolved);
    } else if (mix == WAITS_PLAIN) {
        capture_take(capture);
        result = resolve(scan);
    } else {
        capture_note_acyclic(capture);
    }
    return (struct scan_outcome){result, scan->resolved, capture->holder_waits,
                                 capture->nested_waits};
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
