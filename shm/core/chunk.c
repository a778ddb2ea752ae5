#include "shm/core/chunk.h"

#include <errno.h>

enum {
    LONG_RUN = 8 /* chunks */
};

enum claimed {
    CLAIMED_NOTHING,
    CLAIMED_HOLE, /* a chunk that may need backing */
    CLAIMED_WARM,
};

static enum claimed try_claim(const struct chunk_pool *pool, uint32_t chunk, uint32_t slot)
{
    uint32_t entry = GET(pool->owners[chunk]);

    /* Pairs with the release of the entry in chunks_release and in trim.c. */
    while (entry == 0 || chunk_is_warm(entry)) {
        if (atomic_compare_exchange_weak_explicit(&pool->owners[chunk], &entry, slot,
                                                  memory_order_acquire, memory_order_relaxed)) {
            pool_reach(pool, chunk);
            return entry == 0 ? CLAIMED_HOLE : CLAIMED_WARM;
        }
    }
    return CLAIMED_NOTHING;
}

/* How many of the chunks follow the first without a gap. */
static size_t run_length(const uint32_t *chunks, size_t count)
{
    size_t length = 1;

    while (length < count && chunks[length] == chunks[0] + length)
        length++;
    return length;
}

static void chunk_publish(const struct table *table, const struct chunk_pool *pool, uint32_t chunk,
                          uint32_t slot)
{
    if (pool == &table->record_pool) {
        for (uint32_t i = chunk * CHUNK_RECORDS; i < (chunk + 1) * CHUNK_RECORDS; i++) {
            SET(table->records[i].slot, (uint16_t)slot);
            record_reset(&table->records[i], i);
        }
    }
    RELEASE(pool->owners[chunk], slot | CHUNK_READY); /* pairs with chunk_owner */
}

/* Where a claim must stop. Abandoned keys take their share of max_locks off the top. */
static uint32_t claim_end(const struct table *table, const struct chunk_pool *pool,
                          const struct claim *claim)
{
    uint32_t end = chunk_part_end(pool, claim->only_for_caching ? PART_CACHING : PART_ALL);
    uint32_t marked = pool == &table->record_pool ? GET(table->header->marks) / CHUNK_RECORDS : 0;

    if (claim->slot == MARK_STORE_SLOT)
        return pool->count;
    if (marked >= pool->first_kept - pool->first_shared)
        return pool->first_shared;
    return end < pool->first_kept - marked ? end : pool->first_kept - marked;
}

/* Claims the first free chunk from the cursor on, or else the lowest of all. */
static enum claimed search(const struct chunk_pool *pool, struct claim *claim, uint32_t end,
                           bool may_wrap, uint32_t *chunk)
{
    uint32_t start = claim->slot == MARK_STORE_SLOT ? pool->first_kept : pool->first_shared;
    uint32_t from = claim->cursor > start ? claim->cursor : start;

    for (;;) {
        for (claim->cursor = from; claim->cursor < end;) {
            enum claimed claimed = try_claim(pool, claim->cursor++, claim->slot);

            if (claimed != CLAIMED_NOTHING) {
                *chunk = claim->cursor - 1;
                return claimed;
            }
        }
        if (from == start || !may_wrap)
            return CLAIMED_NOTHING;
        from = start;
    }
}

/* Sets *has_holes if any of the chunks may need backing. */
static unsigned claim_shared(const struct table *table, const struct chunk_pool *pool,
                             struct claim *claim, uint32_t *chunks, unsigned wanted,
                             bool *has_holes)
{
    uint32_t end = claim_end(table, pool, claim);
    unsigned count = 0;

    SET(table->slots[claim->slot].has_chunks, 1);
    IN_CASE_OF_DEATH();
    for (; count < wanted; count++) {
        enum claimed claimed = CLAIMED_NOTHING;

        if (chunks[count] >= pool->first_shared && chunks[count] < end)
            claimed = try_claim(pool, chunks[count], claim->slot);
        if (claimed == CLAIMED_NOTHING)
            claimed =
                search(pool, claim, end, count == 0 && !claim->only_for_caching, &chunks[count]);
        if (claimed == CLAIMED_NOTHING)
            break;
        *has_holes |= claimed == CLAIMED_HOLE;
    }
    return count;
}

static int back_chunks(const struct chunk_pool *pool, const uint32_t *chunks, size_t count)
{
    int error = 0;

    for (size_t i = 0, length; i < count && error == 0; i += length) {
        length = run_length(chunks + i, count - i);
        error = table_back(pool->base + (size_t)chunks[i] * CHUNK_SIZE, length * CHUNK_SIZE);
    }
    return error;
}

/* Gives back the page of every warm chunk at once, and says whether there was one. */
static bool unback_warm_chunks(const struct table *table, const struct chunk_pool *pool,
                               uint32_t slot)
{
    bool found = false;

    for (uint32_t chunk = pool->first_shared; chunk < pool->first_kept; chunk++) {
        if (!chunk_is_warm(GET(pool->owners[chunk])))
            continue;
        SET(table->slots[slot].has_chunks, 1);
        IN_CASE_OF_DEATH();
        if (try_claim(pool, chunk, slot) != CLAIMED_NOTHING) {
            found |= table_unback(pool->base + (size_t)chunk * CHUNK_SIZE, CHUNK_SIZE);
            RELEASE(pool->owners[chunk], 0); /* pairs with try_claim */
        }
    }
    return found;
}

int chunks_claim(const struct table *table, const struct chunk_pool *pool, struct claim *claim,
                 uint32_t *chunks, unsigned wanted)
{
    bool has_holes = try_claim(pool, claim->slot, claim->slot) != CLAIMED_NOTHING;
    unsigned count = 1;
    int error = 0;

    if (has_holes)
        chunks[0] = claim->slot;
    else
        count = claim_shared(table, pool, claim, chunks, wanted, &has_holes);
    if (has_holes)
        error = back_chunks(pool, chunks, count);
    /* On a full file system, the room that warm chunks take is needed now. */
    if (error == -ENOSPC && claim->slot != MARK_STORE_SLOT) {
        bool freed_records = unback_warm_chunks(table, &table->record_pool, claim->slot);

        if (unback_warm_chunks(table, &table->name_pool, claim->slot) || freed_records)
            error = back_chunks(pool, chunks, count);
    }
    if (error < 0) {
        chunks_release(table, pool, chunks, count);
        return error;
    }
    for (size_t i = 0; i < count; i++)
        chunk_publish(table, pool, chunks[i], claim->slot);
    return (int)count;
}

/*
 * Even while warm chunks are off, a short run in the lowest sixteenth stays backed, since it will
 * soon be claimed again.
 */
static bool is_worth_unbacking(const struct chunk_pool *pool, uint32_t first, size_t length)
{
    return first >= pool->first_shared &&
           (length >= LONG_RUN || first >= chunk_part_end(pool, PART_SPARE));
}

static void release_run(const struct chunk_pool *pool, uint32_t first, size_t length)
{
    for (uint32_t chunk = first; chunk < first + length; chunk++)
        SET(pool->owners[chunk], GET(pool->owners[chunk]) & ~CHUNK_READY);
    if (is_worth_unbacking(pool, first, length))
        table_unback(pool->base + (size_t)first * CHUNK_SIZE, length * CHUNK_SIZE);
    for (uint32_t chunk = first; chunk < first + length; chunk++)
        RELEASE(pool->owners[chunk], 0); /* pairs with try_claim */
}

void chunks_release(const struct table *table, const struct chunk_pool *pool,
                    const uint32_t *chunks, size_t count)
{
    bool may_stay_warm = warm_chunks_are_on(table);

    for (size_t i = 0, length; i < count; i += length) {
        bool is_shared = chunks[i] >= pool->first_shared;

        length = 1;
        /* Only a chunk that was made ready is known to be backed. */
        if (may_stay_warm && is_shared && chunks[i] < pool->first_kept &&
            (GET(pool->owners[chunks[i]]) & CHUNK_READY)) {
            RELEASE(pool->owners[chunks[i]], CHUNK_WARM); /* pairs with try_claim */
        } else {
            length = is_shared ? run_length(chunks + i, count - i) : 1;
            release_run(pool, chunks[i], length);
        }
    }
}

uint32_t chunk_next_owned(const struct table *table, const struct chunk_pool *pool, uint32_t slot,
                          uint32_t after)
{
    uint32_t start = slot == MARK_STORE_SLOT ? pool->first_kept : pool->first_shared;
    uint32_t end = slot == MARK_STORE_SLOT ? pool->count : pool->first_kept;

    if (after == 0 && (GET(pool->owners[slot]) & ~CHUNK_READY) == slot)
        return slot;
    if (!GET(table->slots[slot].has_chunks))
        return 0;
    for (uint32_t chunk = after < start ? start : after + 1; chunk < end; chunk++)
        if ((GET(pool->owners[chunk]) & ~CHUNK_READY) == slot)
            return chunk;
    return 0;
}
