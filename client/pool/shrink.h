/*
 * How much room a session keeps. Chunks that it keeps make its next transaction cheaper, but no
 * other session can have them, and they count against max_locks. Only the session can give them
 * back, during one of its own calls, and it may go idle for days after any call. So the limit is
 * applied at once: every call that releases locks leaves the session with no more than
 *
 *   - its slot's own chunk;
 *   - a quarter more records than it holds; and
 *   - an allowance of chunks that lie in the low parts of the table's pool (see enum chunk_part).
 *
 * The allowances need no shared count. They all lie in the lowest quarter of the pool, so together
 * they cannot exceed it. Whatever other sessions have done, the table is therefore full only when
 * more than half of it is held. The same rules apply to name cells.
 *
 * A review applies the rules. If the locks that remain are scattered over the chunks that must go,
 * it moves them into the others (compact.h). It then works out how few locks the session may hold
 * before the rules are broken again, so that an ordinary release only compares two numbers.
 *
 * Private memory costs other sessions nothing, and follows a looser rule:
 *
 *   - up to SMALL_GROUPS groups are always kept, and up to MODEST_GROUPS outlast a single burst;
 *   - the memory of a larger burst is freed when the burst ends, unless the session has grown to
 *     that size again within a minute of freeing it, which shows that the size is its steady one;
 *   - every few thousand calls or few seconds, all beyond four times the recent peak is freed.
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
