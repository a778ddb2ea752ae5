/*
 * Waiters that do not run. While claim_timeout is in force, a grant pass only wakes a waiter, which
 * then takes the lock itself. So a stopped process does not come to hold a lock, and no grant has
 * to be taken back. Two kinds of waiter are granted directly: one of release 0.1, and one that has
 * only just begun to wait.
 *
 * A waiter that runs wakes at least twice in each claim_timeout, and notes the time in its slot.
 * One that has not done so for a whole claim_timeout is silent. All the silent waiters of a key are
 * skipped together, so that many of them cost no more time than one.
 */
#ifndef SHM_LOCK_LATE_H
#define SHM_LOCK_LATE_H

#include "shm/lock/queue.h"

/* The claim_timeout in force, or 0 if nobody is skipped. */
uint32_t late_timeout_ms(const struct table *table);

/* Whether the waiter in a slot takes its lock itself, and can be skipped. */
bool late_applies_to(const struct table *table, uint32_t slot);

/* Times are kept in 32 bits, and only their differences are used. */
static inline uint32_t late_stamp(int64_t now_ns)
{
    return (uint32_t)(now_ns / MILLISECOND_NS);
}

/* For a waiter: shows that it runs. */
static inline void late_note_running(struct slot *slot, int64_t now_ns)
{
    SET(slot->ran_ms, late_stamp(now_ns));
}

/*
 * Whether a waiter began its wait within the time for which it spins. A second trip to the bucket
 * would cost two busy processes a third of their throughput. If it has been stopped in these few
 * microseconds, that is no different from being stopped just after the grant.
 */
static inline bool late_has_just_run(const struct slot *slot, int64_t now_ns)
{
    return (uint64_t)(now_ns - GET(slot->wait_since_ns)) < 10000 && !GET(slot->asleep);
}

/* From when the waiter in a slot is silent, unless it runs. NO_DEADLINE if it cannot be skipped. */
int64_t late_silent_from(const struct table *table, uint32_t slot, int64_t now_ns);

/*
 * If a waiter of the key was woken a claim_timeout ago and has not come, skips all its silent
 * waiters and returns true; the caller must then run a grant pass. Otherwise sets *due_ns to when
 * that may be so, or to NO_DEADLINE. The caller has the bucket's latch.
 */
bool late_skip_waiters(struct queue *queue, int64_t *due_ns);

#endif
