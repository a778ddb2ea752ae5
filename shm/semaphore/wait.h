/* A wait for a semaphore, as others act on it. Each call is like its namesake in lock/wait.h. */
#ifndef SHM_SEMAPHORE_WAIT_H
#define SHM_SEMAPHORE_WAIT_H

#include "shm/core/futex.h"
#include "shm/lock/wait.h"

static inline bool wait_is_for_semaphore(const struct table *table, const struct wait *wait)
{
    return wait->record != 0 && wait->bucket >= table->bucket_count;
}

/* Whether the same wait goes on, and has been neither granted nor broken. */
bool semaphore_wait_continues(const struct table *table, const struct wait *wait);

/* Ends the wait with HF_DEADLOCK. The report becomes the victim's hf_errmsg. */
enum wait_change semaphore_wait_break(const struct agent *agent, const struct wait *wait,
                                      const char *report);

/* Moves a waiter just ahead of an earlier one of the same semaphore, and wakes whom that allows. */
enum wait_change semaphore_wait_move(const struct agent *agent, const struct wait *wait,
                                     const struct wait *ahead_of);

/*
 * Adds the other sessions in the wait's way to a set: those that hold a permit below its limit, and
 * those that wait further ahead and are not skipped. False if the latch was not free in time.
 */
bool semaphore_wait_blockers(const struct agent *agent, const struct wait *wait,
                             int64_t deadline_ns, struct slot_set *blockers);

/*
 * For a request that was refused and not queued: adds the sessions whose death could let it in. If
 * there are far more holders than sessions, it is cheaper to name every session as a holder.
 */
bool semaphore_suspects(const struct agent *agent, uint32_t index, struct deadline *deadline,
                        struct slot_set *holders, struct slot_set *waiters);

#endif
