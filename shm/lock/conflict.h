/*
 * Who blocks whom. The grant pass, error messages, hf_blockers, the listings, the log and the
 * deadlock detector all take the rule from here. Only the verifier has its own, on purpose.
 */
#ifndef SHM_LOCK_CONFLICT_H
#define SHM_LOCK_CONFLICT_H

#include "common/mode.h"
#include "shm/core/layout.h"

#include <stdbool.h>

/* What the rule needs to know of a hold or a request. */
struct contender {
    uint64_t ticket; /* of a waiter; UINT64_MAX for a request that has yet to queue */
    uint32_t slot;
    uint8_t mode;    /* at most MODE_LAST */
    uint8_t state;   /* enum record_state */
    bool is_skipped; /* a waiter that did not come for its lock; see WAKE_SKIPPED */
};

/* Whether the holds and requests of two slots' sessions can be in each other's way at all. */
static inline bool conflict_between_sessions(uint32_t slot, uint32_t other)
{
    return slot != other;
}

/* The modes of a set that conflict with one mode. */
static inline unsigned conflict_among(unsigned mode, unsigned modes)
{
    return mode_conflicts(mode) & modes;
}

/*
 * Whether a record is in the way of the requests that it conflicts with: of all of them if it is a
 * hold, and of the later ones if it waits. A passed waiter is in nobody's way, but still waits.
 */
static inline bool conflict_counts(uint8_t state, bool is_skipped)
{
    return state == RECORD_WAITING ? !is_skipped : state == RECORD_GRANTED || state == RECORD_FAST;
}

/* The whole rule: whether other, a hold or a request of the same key, keeps request waiting. */
static inline bool conflict_blocks(struct contender other, struct contender request)
{
    return conflict_counts(other.state, other.is_skipped) &&
           conflict_between_sessions(other.slot, request.slot) &&
           conflict_among(request.mode, mode_bit(other.mode)) != 0 &&
           (other.state != RECORD_WAITING || other.ticket < request.ticket);
}

/* Whether a record that is WAITING has been passed. */
static inline bool record_is_skipped(const struct record *record)
{
    return GET(record->woken) == WAKE_SKIPPED;
}

#endif
