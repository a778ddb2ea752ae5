/*
 * The session's entry pool. Each lock or permit needs a record in the table, and a private entry
 * that goes with it. Records are claimed from the table 64 at a time, as a chunk, so that taking
 * and releasing a lock allocates nothing. The 64 entries of a chunk are a group. An entry is
 *
 *   free       on the free list, with its record FREE;
 *   held       by one or more of the session's owners;
 *   cached     released, but with its record still linked, so that one CAS takes the lock again; or
 *   in limbo   not held, but with its record still linked until someone else takes it out: the
 *              owner of a stuck latch or, for a mark, whoever clears it.
 *
 * When none is free, the pool takes back what has left limbo. Then it grows if the session caches
 * locks and has few of them, or evicts the least recently used cached ones if they are many, or
 * else grows. It grows by an eighth at a time; shrink.h says when it is cut back.
 *
 * A group's private memory can outlast its chunk. Such a group remembers the chunk that it had, and
 * tries that first when it is needed again, so a steady transaction neither allocates nor searches.
 */
#ifndef CLIENT_POOL_POOL_H
#define CLIENT_POOL_POOL_H

#include "client/pool/cache.h"
#include "client/pool/names.h"

struct group {
    struct entry *entries; /* CHUNK_RECORDS of them */
    uint32_t chunk;        /* the one that it has, or had last, or 0 */
    uint32_t block_groups; /* if entries begins an allocation, the groups in that; else 0 */
};

/* Makes sure that the session may hold one more lock. */
hf_status pool_allow(hf_session *s);

/* The same for one more mark, which takes the place of the lock that the caller is giving up. */
hf_status pool_allow_mark(hf_session *s);

/* Makes sure that there is a free entry, and cells for a name of this length. */
hf_status pool_prepare(hf_session *s, size_t name_length);

/* Whether both of those would have nothing to do. */
static inline bool pool_is_ready(const hf_session *s, size_t name_length)
{
    return s->pool.free != NULL && s->pool.held < s->pool.watermark &&
           s->names.free_count >= name_cell_count(name_length);
}

/* Takes a free entry, and fills it and its record. */
ALWAYS_INLINE struct entry *pool_take(hf_session *s, struct named_key key, unsigned mode)
{
    struct entry *entry = s->pool.free;
    struct record *record = entry_record(s, entry);

    s->pool.free = entry->next;
    entry->key_lo = key.key.lo;
    entry->tag = key_tag(key.key, mode);
    record_fill(record, key.key, mode);
    if (key.name != NULL)
        names_take(s, record, key.name, (uint32_t)key.key.hi);
    return entry;
}

static inline void pool_offer(struct entry_pool *pool, struct entry *entry)
{
    entry->hold.flags = 0;
    entry->next = pool->free;
    pool->free = entry;
}

/* Takes back an entry that is out of the cache, and whose record is FREE. */
ALWAYS_INLINE void pool_return(hf_session *s, struct entry *entry, bool is_named)
{
    if (is_named)
        names_return(s, entry_record(s, entry), (uint32_t)entry->tag);
    pool_offer(&s->pool, entry);
}

/* The same for one whose record may still be linked, for someone else to take out. */
void pool_return_later(hf_session *s, struct entry *entry);

/* Unlinks the record of an entry that is out of the cache, under the latch, and takes it back. */
void pool_discard(hf_session *s, struct entry *entry);

/* Takes an entry that is cached, or no longer held, out of the cache and the table. */
void pool_evict(hf_session *s, struct entry *entry);

/* Evicts up to wanted cached entries of the first so many groups, the least recently used first. */
void pool_evict_cached(hf_session *s, uint32_t groups, uint32_t wanted);

/* Takes back the entries in limbo whose records have become FREE. */
void pool_clear_limbo(hf_session *s);

/* Gives back the chunks of all but the first groups. Nothing may lead to their entries. */
void pool_truncate(hf_session *s, uint32_t keep);

/* Frees the memory of groups that have no chunk, down to about keep. */
void pool_free_groups(hf_session *s, uint32_t keep);

/* Sets up an empty pool. False if there is no memory. */
bool pool_init(hf_session *s);

/* Frees private memory only. */
void pool_deinit(hf_session *s);

#endif
