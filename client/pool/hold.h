/*
 * Which of a session's owners hold each entry, and how often. Every hold is on its owner's list, so
 * ending an owner visits only its own.
 */
#ifndef CLIENT_POOL_HOLD_H
#define CLIENT_POOL_HOLD_H

#include "client/pool/pool.h"

/* A set's hold on an entry that is held, or NULL. */
struct hold *hold_find(const hf_session *s, struct entry *entry, const struct holdset *set);

/* Counts one more hold by a set, of an entry that is held. */
hf_status hold_add(hf_session *s, struct entry *entry, struct holdset *set);

/* Counts one less, and releases the lock with the last of all. */
void hold_subtract(hf_session *s, struct hold *hold);

/* Drops all of a set's holds. Without in_table, only private memory is touched. */
void holds_release(hf_session *s, struct holdset *set, bool in_table);

/* Transfers all the holds of *from to *to. It swaps the sets if that saves work. */
void holds_transfer(hf_session *s, struct holdset **from, struct holdset **to);

void holds_deinit(hf_session *s);

/* After compaction: points each extra hold at the new place of its entry, if that has moved. */
void holds_follow_moves(hf_session *s);

/* Holds an entry whose record has just been granted. If is_fast, its release will cache it. */
ALWAYS_INLINE void entry_grant(hf_session *s, struct entry *entry, struct holdset *set,
                               bool is_fast)
{
    entry_hold(entry, set, 0);
    if (unlikely(is_fast)) {
        entry->hold.flags |= ENTRY_FAST;
        s->pool.cacheable++;
        s->names.has_cacheable |= entry_is_named(entry);
    }
    s->pool.held++;
    counter_add(&s->agent.slot->counters.grants, 1);
}

/* Holds a cached entry again, unless a conflicting request has come since. */
ALWAYS_INLINE bool entry_retake(hf_session *s, struct entry *entry, struct holdset *set)
{
    if (!lock_retake(entry_record(s, entry)))
        return false;
    entry_hold(entry, set, ENTRY_FAST);
    s->pool.held++;
    counter_add(&s->agent.slot->counters.fast_grants, 1);
    return true;
}

/* Releases an entry that no owner holds any more. */
void entry_release(hf_session *s, struct entry *entry);

/* The two uncontended cases of that. Each says whether it applied. */
ALWAYS_INLINE bool entry_leave_cached(hf_session *s, struct entry *entry)
{
    if (entry->hold.flags != (ENTRY_HELD | ENTRY_FAST) ||
        !lock_leave_cached(entry_record(s, entry)))
        return false;
    entry->hold.flags = ENTRY_CACHED | ENTRY_RECENT;
    s->pool.held--;
    return true;
}

/* link leads to the entry, in the chain for its place. */
ALWAYS_INLINE bool entry_release_solo(hf_session *s, struct entry *entry, struct entry **link,
                                      uint32_t place, bool is_named)
{
    uint32_t bucket = bucket_at(&s->table, place);

    if (entry->hold.flags != ENTRY_HELD ||
        !lock_release_solo(&s->agent, &s->table.buckets[bucket], bucket, entry_record(s, entry),
                           entry->record))
        return false;
    cache_remove(link, entry);
    pool_return(s, entry, is_named);
    s->pool.held--;
    return true;
}

#endif
