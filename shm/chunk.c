#include "shm/chunk.h"

enum {
    LONG_RUN = 8 /* chunks */
};

static bool try_claim(const struct pool *pool, uint32_t chunk, uint32_t slot)
{
    uint32_t nobody = 0;

    /* Pairs with the release of the entry in chunks_release. */
    return GET(pool->owners[chunk]) == 0 &&
           atomic_compare_exchange_strong_explicit(&pool->owners[chunk], &nobody, slot,
                                                   memory_order_acquire, memory_order_relaxed);
}

/* How many of the chunks follow the first without a gap. */
static size_t run_length(const uint32_t *chunks, size_t count)
{
    size_t length = 1;

    while (length < count && chunks[length] == chunks[0] + length)
        length++;
    return length;
}

static void chunk_publish(const struct table *table, const struct pool *pool, uint32_t chunk,
                          uint32_t slot)
{
    if (pool == &table->record_pool) {
        for (uint32_t i = chunk * CHUNK_RECORDS; i < (chunk + 1) * CHUNK_RECORDS; i++) {
            SET(table->records[i].slot, (uint16_t)slot);
            record_reset(&table->records[i], i);
        }
    }
    RELEASE(pool->owners[chunk], slot | CHUNK_READY); /* pairs with pool_owner */
}

/* Where a claim must stop. Abandoned keys take their share of max_locks off the top. */
static uint32_t claim_end(const struct table *table, const struct pool *pool, uint32_t slot)
{
    uint32_t marked = GET(table->header->marks) / CHUNK_RECORDS;

    if (slot == KEEPER_SLOT)
        return pool->count;
    if (pool != &table->record_pool)
        return pool->first_kept;
    return marked < pool->first_kept - pool->first_shared ? pool->first_kept - marked
                                                          : pool->first_shared;
}

static unsigned claim_shared(const struct table *table, const struct pool *pool,
                             struct claim *claim, uint32_t *chunks, unsigned wanted)
{
    uint32_t start = claim->slot == KEEPER_SLOT ? pool->first_kept : pool->first_shared;
    uint32_t end = claim_end(table, pool, claim->slot);
    uint32_t from = claim->cursor > start ? claim->cursor : start;
    unsigned count = 0;

    SET(table->slots[claim->slot].has_chunks, 1);
    IN_CASE_OF_DEATH();
    for (;;) {
        uint32_t chunk = from;

        for (; chunk < end && count < wanted; chunk++) {
            if (claim->only_plentiful && !chunk_is_plentiful(pool, chunk))
                break;
            if (try_claim(pool, chunk, claim->slot))
                chunks[count++] = chunk;
        }
        claim->cursor = chunk;
        if (count > 0 || from == start)
            return count;
        from = start;
    }
}

int chunks_claim(const struct table *table, const struct pool *pool, struct claim *claim,
                 uint32_t *chunks, unsigned wanted)
{
    unsigned count = 1;

    if (try_claim(pool, claim->slot, claim->slot))
        chunks[0] = claim->slot;
    else
        count = claim_shared(table, pool, claim, chunks, wanted);
    for (size_t i = 0, length; i < count; i += length) {
        int error;

        length = run_length(chunks + i, count - i);
        error = table_back(pool->base + (size_t)chunks[i] * CHUNK_SIZE, length * CHUNK_SIZE);
        if (error < 0) {
            chunks_release(table, pool, chunks, count);
            return error;
        }
    }
    for (size_t i = 0; i < count; i++)
        chunk_publish(table, pool, chunks[i], claim->slot);
    return (int)count;
}

/*
 * Giving pages back visits the mapping of every connected process. So a short run stays backed if
 * it is in the lowest sixteenth of the pool, where it is soon claimed again.
 */
static bool is_worth_unbacking(const struct pool *pool, uint32_t first, size_t length)
{
    return first >= pool->first_shared &&
           (length >= LONG_RUN ||
            first >= pool->first_shared + (pool->first_kept - pool->first_shared) / 16);
}

void chunks_release(const struct table *table, const struct pool *pool, const uint32_t *chunks,
                    size_t count)
{
    (void)table;
    for (size_t i = 0; i < count; i++)
        SET(pool->owners[chunks[i]], GET(pool->owners[chunks[i]]) & ~CHUNK_READY);
    for (size_t i = 0, length = 1; i < count; i += length) {
        length = chunks[i] < pool->first_shared ? 1 : run_length(chunks + i, count - i);
        if (is_worth_unbacking(pool, chunks[i], length))
            table_unback(pool->base + (size_t)chunks[i] * CHUNK_SIZE, length * CHUNK_SIZE);
    }
    for (size_t i = 0; i < count; i++)
        RELEASE(pool->owners[chunks[i]], 0); /* pairs with try_claim */
}

uint32_t chunk_next_owned(const struct table *table, const struct pool *pool, uint32_t slot,
                          uint32_t after)
{
    uint32_t start = slot == KEEPER_SLOT ? pool->first_kept : pool->first_shared;
    uint32_t end = slot == KEEPER_SLOT ? pool->count : pool->first_kept;

    if (after == 0 && (GET(pool->owners[slot]) & ~CHUNK_READY) == slot)
        return slot;
    if (!GET(table->slots[slot].has_chunks))
        return 0;
    for (uint32_t chunk = after < start ? start : after + 1; chunk < end; chunk++)
        if ((GET(pool->owners[chunk]) & ~CHUNK_READY) == slot)
            return chunk;
    return 0;
}
