/*
 * Claiming and giving back chunks of records or name cells. A chunk changes hands by one CAS on its
 * owner entry, so there is no shared free list for a death to break.
 *
 * Backing a page is a system call, and giving one back also visits the mapping of every connected
 * process. So a chunk that is given back is normally only marked CHUNK_WARM. It stays backed, any
 * session may claim it without a system call, and the daemon gives its page back once it has lain
 * unused for a while (trim.h). Release 0.1 cannot claim a warm chunk, and its daemon does not
 * trim them, so no chunk is left warm while either is present.
 */
#ifndef SHM_CORE_CHUNK_H
#define SHM_CORE_CHUNK_H

#include "shm/core/table.h"

/* Makes a record that is not linked FREE, with the links of a list of one. */
static inline void record_reset(struct record *record, uint32_t index)
{
    SET(record->chain, 0);
    SET(record->next, 0);
    SET(record->prev, index);
    SET(record->first_waiter, 0);
    SET(record->robust, 0);
    RELEASE(record->state, RECORD_FREE); /* pairs with its session's load, before it reuses it */
}

/*
 * Chunks are claimed lowest first, and a session may keep more than it holds only in the low parts
 * of a pool. That bounds what all idle sessions keep together, with no shared count to maintain.
 * The parts are nested, and include the slots' own chunks.
 */
enum chunk_part {
    PART_SPARE,   /* the lowest sixteenth, where a session may keep chunks that are empty */
    PART_CACHING, /* the lowest quarter, where it may keep chunks for cached locks */
    PART_ALL,
};

/* The first chunk beyond a part. */
static inline uint32_t chunk_part_end(const struct chunk_pool *pool, enum chunk_part part)
{
    uint32_t shared = pool->first_kept - pool->first_shared;

    return pool->first_shared + (part == PART_SPARE     ? shared / 16
                                 : part == PART_CACHING ? shared / 4
                                                        : shared);
}

/* What header.warm_chunks holds while the daemon's thread in this slot trims warm chunks. */
static inline uint64_t warm_chunks_word(uint32_t slot, uint64_t session)
{
    return session * FIRST_CLIENT_SLOT + slot;
}

/* This stays true while the daemon is down, until the next one frees that thread's slot. */
static inline bool warm_chunks_are_on(const struct table *table)
{
    uint64_t word = GET(table->header->warm_chunks);

    return word != 0 &&
           GET(table->slots[word % FIRST_CLIENT_SLOT].active_id) == word / FIRST_CLIENT_SLOT;
}

/* The daemon turns warm chunks off before it admits a library of release 0.1. */
static inline bool table_may_have_old_library(const struct table *table)
{
    return !warm_chunks_are_on(table);
}

static inline bool chunk_is_warm(uint32_t owner_entry)
{
    return (owner_entry & ~CHUNK_AGED) == CHUNK_WARM;
}

enum {
    CLAIM_MAX_CHUNKS = 16
};

struct claim {
    uint32_t slot;
    uint32_t cursor;       /* where the search goes on; 0 to start from the lowest */
    bool only_for_caching; /* search PART_CACHING alone, and not again below the cursor */
};

/*
 * Claims up to wanted chunks, at most CLAIM_MAX_CHUNKS, backed and with their records FREE. On
 * entry each element of chunks is 0, or a chunk to try before searching. Returns how many elements
 * now name a claimed chunk, 0 if the pool has none, or what table_back returned.
 */
int chunks_claim(const struct table *table, const struct chunk_pool *pool, struct claim *claim,
                 uint32_t *chunks, unsigned wanted);

/* Gives back chunks that nothing leads to. A slot's own stays backed, for its next session. */
void chunks_release(const struct table *table, const struct chunk_pool *pool,
                    const uint32_t *chunks, size_t count);

/* The first chunk after this one (0 to start) that a slot owns, ready or not; 0 at the end. */
uint32_t chunk_next_owned(const struct table *table, const struct chunk_pool *pool, uint32_t slot,
                          uint32_t after);

#endif
