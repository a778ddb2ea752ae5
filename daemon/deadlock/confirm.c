/* tests/models/confirm.pml checks the order of the steps. */
#include "daemon/deadlock/confirm.h"

#include "daemon/deadlock/any_wait.h"
#include "shm/core/liveness.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool waits_continue(struct capture *capture, const struct waitgraph_cycle *cycle)
{
    bool all = true;

    for (uint32_t i = 0; i < cycle->length; i++) {
        uint32_t waiter = cycle->steps[i].waiter;

        if (!wait_continues(capture->agent->table, capture_wait(capture, waiter))) {
            capture->graph.waiters[waiter].gone = true;
            all = false;
        }
    }
    return all;
}

bool confirm_lock_edge(const struct table *table, const struct wait *wait, unsigned wanted,
                       uint32_t holder, uint32_t record, unsigned mode)
{
    struct record_copy request;
    struct record_copy held;

    return record_peek(table, wait->record, &request) && record_peek(table, record, &held) &&
           request.mode == wanted && held.slot == holder && held.key.lo == request.key.lo &&
           held.key.hi == request.key.hi && held.state != RECORD_WAITING && held.mode == mode &&
           conflict_blocks(record_copy_contender(&held), record_copy_contender(&request));
}

static bool edge_holds(const struct capture *capture, struct waitgraph_step step)
{
    const struct waitgraph_hold *hold = &capture->graph.holds[step.hold];

    return confirm_lock_edge(capture->agent->table, capture_wait(capture, step.waiter),
                             capture->requests[step.waiter].mode,
                             capture->requests[hold->waiter].slot, hold->record, hold->mode);
}

/* Requeueing from a futex to itself wakes nobody, and returns how many sleepers it moved. */
static bool has_sleeper(_Atomic uint32_t *word)
{
    return syscall(SYS_futex, word, FUTEX_CMP_REQUEUE, 0, 1L, word, GET(*word)) > 0;
}

/*
 * To test a liveness byte, the kernel walks a list of every session's, which would make many cycles
 * at once quadratic. But most waiters are asleep on their slot's futex, and a dying thread leaves
 * that before its process's locks are dropped, so a sleeper shows that the session is alive. The
 * wait is checked again afterwards, to rule out this:
 *
 *   1. The detector reads the wait.
 *   2. The session dies, and its slot is given to another, which waits and sleeps.
 *   3. The detector finds that sleeper.
 */
bool confirm_waiter_is_alive(const struct agent *agent, const struct wait *wait)
{
    return (has_sleeper(&agent->table->slots[wait->slot].wake) &&
            any_wait_continues(agent->table, wait)) ||
           !liveness_is_dead(agent, wait->session);
}

bool confirm_cycle(struct capture *capture, const struct waitgraph_cycle *cycle)
{
    if (!waits_continue(capture, cycle))
        return false;
    for (uint32_t i = 0; i < cycle->length; i++) {
        if (!edge_holds(capture, cycle->steps[i])) {
            capture->graph.waiters[cycle->steps[i].waiter].gone = true;
            capture->complete = false;
            return false;
        }
    }
    if (!waits_continue(capture, cycle))
        return false;
    /* A dead waiter needs no further scan: the reaper withdraws its request, and ends the cycle. */
    for (uint32_t i = 0; i < cycle->length; i++) {
        uint32_t waiter = cycle->steps[i].waiter;

        if (!confirm_waiter_is_alive(capture->agent, capture_wait(capture, waiter))) {
            capture->graph.waiters[waiter].gone = true;
            return false;
        }
    }
    return true;
}
