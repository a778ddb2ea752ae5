/*
 * Who blocks whom. The grant pass, error messages, hf_blockers, the listings, the log and the
 * deadlock detector all take the rule from here. Only the verifier has its own, on purpose.
 */
#ifndef SHM_LOCK_CONFLICT_H
#define SHM_LOCK_CONFLICT_H

#include "common/mode.h"
#include "shm/core/key.h"
#include "shm/lock/nest.h"

#include <stdbool.h>

/* What the rule needs to know of a hold or a request. */
struct contender {
    uint64_t ticket;          /* of a waiter; UINT64_MAX for a request that has yet to queue */
    const struct table *ties; /* from conflict_ties */
    uint32_t slot;
    uint8_t mode;    /* at most MODE_LAST */
    uint8_t state;   /* enum record_state */
    bool is_skipped; /* a waiter that did not come for its lock; see WAKE_SKIPPED */
};

/*
 * The table in which to look up a requester's ancestors, or NULL if the key makes no exception for
 * them. A wait for a transaction id must last until that transaction ends, whoever runs it.
 */
static inline const struct table *conflict_ties(const struct table *table, struct key key)
{
    return key_kind(key) != KEY_XID ? table : NULL;
}

/*
 * Whether the holds of one slot's session can keep another's request waiting. A session's own holds
 * cannot, and neither can those of an ancestor from which it is not detached. This is not
 * symmetric: an ancestor does wait for what a descendant holds.
 */
static inline bool conflict_with_holder(const struct table *ties, uint32_t holder,
                                        uint32_t requester)
{
    return holder != requester && (ties == NULL || !nest_works_for(ties, requester, holder));
}

/* The modes of a set that conflict with one mode. */
static inline unsigned conflict_among(unsigned mode, unsigned modes)
{
    return mode_conflicts(mode) & modes;
}

/*
 * Whether a record is in the way of the requests that it conflicts with: of all of them if it is a
 * hold, and of the later ones if it waits. A skipped waiter is in nobody's way, but still waits.
 */
static inline bool conflict_counts(uint8_t state, bool is_skipped)
{
    return state == RECORD_WAITING ? !is_skipped : state == RECORD_GRANTED || state == RECORD_FAST;
}

/*
 * The whole rule: whether other, a hold or a request of the same key, keeps request waiting. An
 * ancestor's request that is further ahead does so like anybody else's.
 */
static inline bool conflict_blocks(struct contender other, struct contender request)
{
    if (!conflict_counts(other.state, other.is_skipped) ||
        conflict_among(request.mode, mode_bit(other.mode)) == 0)
        return false;
    if (other.state == RECORD_WAITING)
        return other.slot != request.slot && other.ticket < request.ticket;
    return conflict_with_holder(request.ties, other.slot, request.slot);
}

/* Whether a record that is WAITING has been skipped. */
static inline bool record_is_skipped(const struct record *record)
{
    return GET(record->woken) == WAKE_SKIPPED;
}

#endif
