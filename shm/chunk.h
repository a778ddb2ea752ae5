/*
 * Claiming and giving back chunks of records or name cells. A chunk changes hands by one CAS on its
 * owner entry, so there is no shared free list for a death to break.
 */
#ifndef SHM_CHUNK_H
#define SHM_CHUNK_H

#include "shm/table.h"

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
 * Whether a session may keep a chunk that it has no present need of. Chunks are claimed lowest
 * first, so idle sessions keep a quarter of the pool at most.
 */
static inline bool chunk_is_plentiful(const struct pool *pool, uint32_t chunk)
{
    return chunk < pool->first_shared + (pool->first_kept - pool->first_shared) / 4;
}

struct claim {
    uint32_t slot;
    uint32_t cursor; /* where the search goes on; 0 to start from the lowest */
    bool only_plentiful;
};

/*
 * Claims up to wanted chunks, backed and with their records FREE. Returns how many, 0 if the pool
 * has none, or what table_back returned.
 */
int chunks_claim(const struct table *table, const struct pool *pool, struct claim *claim,
                 uint32_t *chunks, unsigned wanted);

/* Gives back chunks that nothing leads to. A slot's own chunk stays backed, for its next session.
 */
void chunks_release(const struct table *table, const struct pool *pool, const uint32_t *chunks,
                    size_t count);

/* The first chunk after this one (0 to start) that a slot owns, ready or not; 0 at the end. */
uint32_t chunk_next_owned(const struct table *table, const struct pool *pool, uint32_t slot,
                          uint32_t after);

#endif
