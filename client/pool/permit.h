/*
 * The entries of semaphores' permits. Each permit that a session holds has an entry and a record of
 * its own, so owners, quotas and shrinking treat it as they treat a lock. In the cache the permit's
 * number is mixed into the entry's key, so that the permits of one semaphore do not share a chain.
 */
#ifndef CLIENT_POOL_PERMIT_H
#define CLIENT_POOL_PERMIT_H

#include "client/pool/pool.h"
#include "shm/semaphore/semaphore.h"

static inline bool entry_is_permit(const struct entry *entry)
{
    return entry_mode(entry) == MODE_PERMIT;
}

static inline struct semaphore_record *permit_record(const hf_session *s, const struct entry *entry)
{
    return semaphore_record(entry_record(s, entry));
}

static inline struct key permit_cache_key(struct key key, uint32_t permit)
{
    return (struct key){key.lo + permit * UINT64_C(0x9e3779b97f4a7c15), key.hi};
}

/* Holds an entry whose record has just been granted. The caller has counted it in pool.held. */
ALWAYS_INLINE void permit_hold(hf_session *s, struct entry *entry, struct holdset *set)
{
    struct key key = permit_cache_key(entry_key(entry), GET(permit_record(s, entry)->permit));

    entry->key_lo = key.lo;
    cache_insert(cache_chain(&s->cache, key_place(&s->table, key)), entry);
    entry_hold(entry, set, ENTRY_PERMIT);
}

/* What points to the entry of a permit that the session holds, or to NULL if it does not. */
ALWAYS_INLINE struct entry **permit_search(const hf_session *s, struct named_key key,
                                           uint32_t permit)
{
    struct entry **link;

    key.key = permit_cache_key(key.key, permit);
    link = cache_search(s, cache_chain(&s->cache, key_place(&s->table, key.key)), key, MODE_PERMIT);
    while (*link != NULL && GET(permit_record(s, *link)->permit) != permit)
        link = cache_search(s, &(*link)->next, key, MODE_PERMIT);
    return link;
}

/* Releases a permit that no owner holds any more. link leads to its entry in the cache. */
ALWAYS_INLINE void permit_release(hf_session *s, struct entry *entry, struct entry **link)
{
    struct record *record = entry_record(s, entry);
    uint32_t bucket = semaphore_bucket_of(&s->table, record_key(record));

    cache_remove(link, entry);
    s->pool.held--;
    /* Any other permit has a gap below it when it is alone, and a FREE record may have no tree. */
    if (GET(semaphore_record(record)->permit) == 0 &&
        lock_release_solo(&s->agent, table_bucket(&s->table, bucket), bucket, record,
                          entry->record)) {
        pool_return(s, entry, entry_is_named(entry));
    } else {
        semaphore_release(&s->agent, entry->record);
        pool_return_later(s, entry);
    }
}

#endif
