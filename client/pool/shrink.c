#include "client/pool/shrink.h"

#include "client/pool/compact.h"
#include "client/pool/pool.h"

#include <time.h>

enum {
    /* Private memory, in groups of 64 entries and 4 KiB. */
    SMALL_GROUPS = 32,   /* are never freed */
    MODEST_GROUPS = 320, /* outlast a single burst */

    CALLS_PER_CHECK = 256,  /* releasing calls between two readings of the clock */
    CHECKS_PER_PERIOD = 16, /* a period is this many of those, and more for a large session, */
    PERIOD_SECONDS = 2,     /* or this long */
    PEAK_FACTOR = 4,        /* at its end, memory for this many times its peak is kept */
};

/*
 * A session shrinks when it has over 5/4 of what it uses, and then to 9/8. It also grows by an
 * eighth. So between two changes of size it takes or releases enough locks to pay for them.
 */
static uint32_t with_most_slack(uint32_t used)
{
    return (uint32_t)((uint64_t)used * 5 / 4);
}

static uint32_t with_usual_slack(uint32_t used)
{
    return used + used / 8;
}

/* The inverse of with_most_slack. */
static uint32_t least_used_for(uint32_t capacity)
{
    return (uint32_t)(((uint64_t)capacity * 4 + 4) / 5);
}

/* Without warm chunks, claiming a chunk again takes a system call, so more are kept. */
static enum chunk_part part_for_spares(const hf_session *s)
{
    return warm_chunks_are_on(&s->table) ? PART_SPARE : PART_CACHING;
}

/* The groups that the session may keep whatever it holds, up to a limit. */
static uint32_t entry_allowance(const hf_session *s, uint32_t limit)
{
    const struct entry_pool *pool = &s->pool;
    uint32_t for_caching = 1 + (pool->cacheable + CHUNK_RECORDS - 1) / CHUNK_RECORDS;
    uint32_t groups = max_u32(pool->leading[part_for_spares(s)],
                              min_u32(pool->leading[PART_CACHING], for_caching));

    return max_u32(min_u32(groups, limit), 1);
}

static void review_entries(hf_session *s, uint32_t limit)
{
    struct entry_pool *pool = &s->pool;
    uint32_t allowance = entry_allowance(s, limit);
    uint32_t needed = 0;

    if (pool->active >
        allowance + with_most_slack(pool->held + pool->limbo_count) / CHUNK_RECORDS) {
        pool_clear_limbo(s);
        if (!compact_entries(s, allowance + with_usual_slack(pool->held + pool->limbo_count) /
                                                CHUNK_RECORDS)) {
            /* A latch is stuck. Waiting for it at every release would slow the session down. */
            pool->review_below = (pool->held + 1) / 2;
            return;
        }
    }
    if (pool->active > allowance)
        needed = least_used_for((pool->active - allowance) * CHUNK_RECORDS);
    pool->review_below = needed > pool->limbo_count ? needed - pool->limbo_count : 0;
}

static void review_names(hf_session *s, uint32_t limit)
{
    struct names *names = &s->names;
    uint32_t low = names_chunks_below(s, chunk_part_end(&s->table.name_pool, part_for_spares(s)));
    /* Moving names visits every entry, so a session with many may keep more cells. */
    uint32_t allowance = max_u32(min_u32(low, limit), 1) + s->pool.held / 8 / CHUNK_NAME_CELLS;
    uint32_t used = names_cells_used(s);

    names->review_above = UINT32_MAX;
    if (names->chunk_count > allowance + with_most_slack(used) / CHUNK_NAME_CELLS &&
        !compact_names(s, allowance + with_usual_slack(used) / CHUNK_NAME_CELLS))
        return;
    if (names->chunk_count > allowance)
        names->review_above = names->chunk_count * CHUNK_NAME_CELLS -
                              least_used_for((names->chunk_count - allowance) * CHUNK_NAME_CELLS);
    /* That allowance falls with the locks that are held. */
    if (names->chunk_count > 1 && s->pool.held >= 8 * CHUNK_NAME_CELLS)
        s->pool.review_below = max_u32(s->pool.review_below, s->pool.held / 4 * 3);
}

/* Counts a reading of the clock, and says whether a period has ended. */
static bool period_has_ended(struct entry_pool *pool)
{
    int64_t now_s = time(NULL);

    pool->calls_left = CALLS_PER_CHECK;
    if (++pool->checks < CHECKS_PER_PERIOD + pool->group_count / 16 &&
        now_s - pool->reviewed_s <= PERIOD_SECONDS)
        return false;
    pool->checks = 0;
    pool->reviewed_s = now_s;
    return true;
}

/* Forgets what the session needed before this period. Returns the groups that it needed since. */
static uint32_t begin_period(hf_session *s)
{
    struct entry_pool *pool = &s->pool;
    uint32_t groups = max_u32(PEAK_FACTOR * (pool->watermark / CHUNK_RECORDS), SMALL_GROUPS);

    pool_clear_limbo(s);
    pool->watermark = pool->held;
    pool->regrown = min_u32(pool->regrown, groups);
    /* Lower chunks may have become free. */
    pool->cursor = s->names.cursor = 0;
    return groups;
}

void pool_review(hf_session *s)
{
    struct entry_pool *pool = &s->pool;
    uint32_t limit = max_u32(pool->regrown, MODEST_GROUPS);

    if (pool->group_count > limit + CLAIM_MAX_CHUNKS)
        limit = max_u32(pool->regrown, SMALL_GROUPS);
    if (pool->calls_left > 0)
        pool->calls_left--;
    else if (period_has_ended(pool))
        limit = min_u32(limit, begin_period(s));
    review_entries(s, limit);
    review_names(s, limit);
    if (pool->group_count > limit + CLAIM_MAX_CHUNKS)
        pool_free_groups(s, limit);
}

void pool_drain(hf_session *s)
{
    pool_clear_limbo(s);
    /* Marks stay in limbo, and the daemon takes them over. */
    if (s->pool.limbo_count == 0 && compact_entries(s, 0) && s->names.chunk_count > 0)
        names_truncate(s, 0);
}
