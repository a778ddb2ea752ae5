/*
 * Who gets a key, and when: PostgreSQL's queue rules, with bounded overtaking. The caller has the
 * bucket's latch.
 */
#ifndef SHM_LOCK_GRANT_H
#define SHM_LOCK_GRANT_H

#include "shm/lock/queue.h"

enum verdict {
    VERDICT_CLEAR,    /* grant: it conflicts with no other holder and no waiter */
    VERDICT_OVERTAKE, /* grant: it conflicts only with waiters that it may overtake, or ancestors */
    VERDICT_QUEUE,    /* it must wait */
    VERDICT_DEADLOCK, /* it and the waiter ahead_of each hold what the other needs */
};

/*
 * Closes the fast path of every list that conflicts with a mode. Until it opens again, which takes
 * a grant with VERDICT_CLEAR, all who come or go there need the latch.
 */
void grant_close(struct queue *queue, unsigned mode);

/*
 * Judges a new request, after grant_close. held is the set of modes that its session has on the
 * key. *ahead_of is where it would wait, for queue_add_waiter.
 */
enum verdict grant_judge(struct queue *queue, struct contender request, unsigned held,
                         uint32_t *ahead_of);

/* Whether a request that must wait could overtake if a holder that is not asleep released. */
bool grant_is_near(const struct queue *queue, unsigned mode);

/*
 * The grant pass: reserves the key for every waiter that nothing blocks, and wakes it to take the
 * lock. One that cannot be skipped (see late.h) is granted instead.
 */
void grant_pass(struct queue *queue);

/*
 * The same after a hold of a mode has gone, or a waiter for it has taken its lock. But if the
 * oldest waiter has not just queued and may still be overtaken, the waiters are only woken, so that
 * the key is not idle until they run.
 */
void grant_pass_lazily(struct queue *queue, unsigned mode);

/* Whether a waiter has been woken by a grant pass that lets nobody overtake it. */
static inline bool grant_is_reserved(const struct record *waiter)
{
    return GET(waiter->woken) == WAKE_SENT && GET(waiter->overtakes) == MAX_OVERTAKES_LIMIT;
}

/* Makes a holder of a waiter that nothing blocks. If it has given up, removes it and says no. */
bool grant_waiter(struct queue *queue, uint32_t index);

#endif
