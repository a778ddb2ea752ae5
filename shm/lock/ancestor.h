/*
 * How far ahead in a queue a request may go. It goes ahead of the first waiter that its session
 * blocks, since that waiter could not get the lock before the session ends its wait anyway. A
 * nested session does the same for its ancestors' holds. The caller has the bucket's latch.
 *
 * A request gets its place when it arrives, and the grant pass then treats it like any other. A
 * waiter that comes by the right to go ahead only later uses it in lock_claim, and only if it can
 * be granted at once, so it never undoes a reordering by the deadlock detector.
 */
#ifndef SHM_LOCK_ANCESTOR_H
#define SHM_LOCK_ANCESTOR_H

#include "shm/lock/queue.h"

struct precedence {
    /* Each of these is the first waiter ahead of the request that certain holds block, or 0. */
    uint32_t queue_before; /* the holds of its session, and of the ancestors that it works for */
    uint32_t grant_before; /* those, and the holds of the other ancestors that do not block it */

    /* These are false unless the session is nested. */
    bool has_ancestor_hold; /* an ancestor has a hold on the key that does not block the request */
    bool is_beside_old;     /* a session of release 0.1 holds the key */
};

/* held is the set of modes that the request's own session has on the key. */
struct precedence ancestor_precedence(const struct queue *queue, struct contender request,
                                      unsigned held);

/* Whether the first waiter that blocks a request, which is rival, lets it go ahead. */
static inline bool precedence_overtakes(const struct queue *queue,
                                        const struct precedence *precedence, uint32_t rival)
{
    return precedence->grant_before != 0 &&
           GET(queue_record(queue, rival)->ticket) >=
               GET(queue_record(queue, precedence->grant_before)->ticket);
}

/* Whether a request's session is nested, and its key is one for which that matters. */
static inline bool ancestor_matters(struct contender request)
{
    return request.ties != NULL && nest_is_tied(request.ties, request.slot);
}

/* Whether a nested waiter that something blocks can be granted all the same. */
bool ancestor_allows_grant(const struct queue *queue, struct contender request, unsigned held);

/*
 * When a nested waiter must next call lock_claim unprompted, or NO_DEADLINE. It polls only while no
 * grant pass can be trusted to wake it:
 *
 *   - a session of release 0.1 may run the pass, and takes an ancestor's hold for a stranger's;
 *   - it is behind a waiter that an ancestor blocks, and a pass does not look past that one;
 *   - an ancestor waits for the key, and so may come to block a waiter ahead.
 */
int64_t ancestor_poll_time(const struct queue *queue, struct contender request, unsigned held);

#endif
