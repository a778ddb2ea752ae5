#include "daemon/deadlock/remedy.h"

#include "daemon/deadlock/any_wait.h"
#include "daemon/deadlock/text.h"

bool remedy_break(struct capture *capture, const struct wait *victim, struct deadlock *deadlock,
                  const char *report)
{
    enum wait_change change = any_wait_break(capture->agent, victim, report);

    if (change == WAIT_CHANGED)
        deadlock_announce(deadlock);
    else if (change == WAIT_LATCHED)
        capture_note_latched(capture, victim->bucket);
    return change == WAIT_CHANGED;
}

/* After a move that fails it skips the rest of that queue's, since they count on it. */
enum scan_result
remedy_reorder(struct capture *capture, const struct waitgraph_move *moves, uint32_t count,
               struct remedy_move (*look_up)(const void *arg, const struct waitgraph_move *move),
               const void *arg, bool *resolved)
{
    uint32_t failed_queue = WAITGRAPH_NONE;
    enum scan_result result = SCAN_PROGRESSED;

    for (uint32_t i = 0; i < count; i++) {
        struct remedy_move move = look_up(arg, &moves[i]);

        if (move.queue == failed_queue)
            continue;

        enum wait_change change = any_wait_move(capture->agent, move.wait, move.ahead_of);

        if (change == WAIT_LATCHED)
            result = SCAN_INCONCLUSIVE;
        if (change != WAIT_CHANGED)
            failed_queue = move.queue;
        else if (moves[i].is_first)
            deadlock_log_count_reordering();
        *resolved |= change == WAIT_CHANGED;
    }
    /* The queues have changed, so another scan must look at all of them. */
    capture_forget_acyclic(capture);
    return result;
}
