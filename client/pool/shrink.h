/*
 * How much room a session keeps. A session can give chunks back only during its own calls, and may
 * go idle after any of them. So every call that releases locks leaves it with no more than
 *
 *   - its slot's own chunk;
 *   - a quarter more than it holds; and
 *   - an allowance in the low parts of the pool (see enum chunk_part), which makes its next
 *     transaction a little cheaper and keeps its parked locks.
 *
 * All allowances together fit in a quarter of the pool. So whatever other sessions have done, the
 * table is full only when more than half of it is held. The same goes for name cells.
 *
 * Private memory costs others nothing, and follows a looser rule. That of a large burst is freed at
 * once, unless the burst comes again. The rest is freed when it has not been needed for a while.
 */
#ifndef CLIENT_POOL_SHRINK_H
#define CLIENT_POOL_SHRINK_H

#include "client/core/session.h"

/* Applies those rules, and sets the thresholds at which they must next be applied. */
void pool_review(hf_session *s);

/* Counts a call that released locks, unless a review is due. */
static inline bool pool_skips_review(hf_session *s)
{
    if (s->pool.held < s->pool.review_below || s->pool.calls_left == 0)
        return false;
    s->pool.calls_left--;
    return true;
}

/* Call at the end of each call that released locks. Pointers to entries do not survive it. */
static inline void pool_shrink_if_due(hf_session *s)
{
    if (unlikely(!pool_skips_review(s)))
        pool_review(s);
}

/* Gives back all that it can, when nothing is held. The daemon reaps the rest. */
void pool_drain(hf_session *s);

#endif
