#include "daemon/deadlock/mixed/scan.h"

#include "daemon/deadlock/mixed/confirm.h"
#include "daemon/deadlock/remedy.h"
#include "daemon/deadlock/text.h"

#include <stdlib.h>

struct mixed_scan {
    struct mixed_capture capture;
    struct mixed_space *space;
    struct deadlock deadlock;
    uint64_t steps; /* of the knots that the current scan has broken */
    struct log_limit refusal_limit;
};

struct mixed_scan *mixed_scan_new(struct capture *capture)
{
    struct mixed_scan *scan = calloc(1, sizeof *scan);

    if (scan == NULL)
        return NULL;
    scan->space = mixed_space_new();
    if (mixed_capture_init(&scan->capture, capture) && scan->space != NULL)
        return scan;
    mixed_scan_free(scan);
    return NULL;
}

void mixed_scan_free(struct mixed_scan *scan)
{
    if (scan == NULL)
        return;
    mixed_capture_deinit(&scan->capture);
    mixed_space_free(scan->space);
    free(scan);
}

static void describe_step(const struct mixed_capture *capture, struct mixed_step step,
                          struct deadlock_step *out)
{
    const struct table *table = capture->base->agent->table;
    const struct mixed_hold *hold = &capture->graph.holds[step.hold];

    step_of_wait(out, table, mixed_wait(capture, step.request));
    out->holder = party_in_slot(table, capture->graph.sessions[hold->session].slot);
    out->held = hold->mode;
    out->permit = hold->permit;
    if (mixed_step_is_nested(&capture->graph, step))
        out->nested = party_in_slot(table, mixed_wait(capture, step.next)->slot);
}

static uint32_t break_knot(const struct mixed_knot *knot, void *arg)
{
    struct mixed_scan *scan = arg;
    struct mixed_capture *capture = &scan->capture;
    struct deadlock *deadlock = &scan->deadlock;
    const struct wait *victim = mixed_wait(capture, knot->requests[0]);
    char report[REPORT_SIZE];

    if (scan->steps > (uint64_t)STEPS_PER_WAITER * capture->graph.request_count)
        return WAITGRAPH_NONE;
    if (capture->base->views[victim->slot].latched)
        return knot->requests[0];
    deadlock_set_length(deadlock, knot->cycle_length);
    for (uint32_t i = 0; i < deadlock->step_count; i++)
        describe_step(capture, knot->cycle[deadlock_place_of_step(deadlock, i)],
                      &deadlock->steps[i]);
    deadlock_text(deadlock, report);

    /* Last, so that it vouches for the description too, and is as fresh as can be. */
    uint32_t unconfirmed = confirm_knot(capture, knot);

    if (unconfirmed != WAITGRAPH_NONE)
        return unconfirmed;
    if (remedy_break(capture->base, victim, deadlock, report))
        scan->steps += knot->step_count;
    return knot->requests[0];
}

static struct remedy_move move_at(const void *arg, const struct waitgraph_move *move)
{
    const struct mixed_capture *capture = arg;

    return (struct remedy_move){mixed_wait(capture, move->waiter),
                                mixed_wait(capture, move->ahead_of),
                                capture->graph.requests[move->waiter].queue};
}

static bool reduce(struct mixed_scan *scan)
{
    if (mixed_reduce(scan->space, &scan->capture.graph))
        return true;
    log_event(&scan->refusal_limit, LOG_WARNING, &(struct log_fields){.event = "deadlock"},
              "cannot check %u waits for deadlocks: memory is short, or thousands of a semaphore's "
              "holders wait beside thousands of different counts; give those waits timeouts",
              scan->capture.graph.request_count);
    return false;
}

enum scan_result mixed_scan_run(struct mixed_scan *scan, bool *resolved)
{
    struct mixed_capture *capture = &scan->capture;
    const struct waitgraph_move *moves;

    mixed_capture_take(capture);
    if (!reduce(scan))
        return SCAN_INCONCLUSIVE;
    scan->steps = 0;
    if (mixed_is_deadlocked(scan->space)) {
        bool is_whole = mixed_find_victims(scan->space, break_knot, scan);

        *resolved = scan->steps > 0;
        if (!is_whole)
            return SCAN_PROGRESSED;
    } else if (mixed_plan(scan->space, &moves) == 0) {
        return capture->base->complete ? SCAN_CLEAR : SCAN_INCONCLUSIVE;
    }

    /* The waits that are left after this were all there at once, at the end of the capture. */
    mixed_capture_refresh(capture);
    if (!reduce(scan) || mixed_is_deadlocked(scan->space))
        return SCAN_INCONCLUSIVE;

    uint32_t count = mixed_plan(scan->space, &moves);

    if (count > 0)
        return remedy_reorder(capture->base, moves, count, move_at, capture, resolved);
    return capture->base->complete ? SCAN_CLEAR : SCAN_INCONCLUSIVE;
}
