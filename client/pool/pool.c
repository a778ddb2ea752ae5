#include "client/pool/pool.h"

#include "shm/semaphore/semaphore.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

enum {
    WATERMARK_STEP = 64,
    CACHING_ROOM = 1024, /* entries that a session adds for caching alone */
    EVICTIONS = 16,      /* at a time */
    /* A search for a cached entry is worth making if one in this many is cached. */
    CACHED_DENSITY = 16,
    REGROWTH_SECONDS = 60,
};

static const size_t group_size = CHUNK_RECORDS * sizeof(struct entry);

void pool_return_later(hf_session *s, struct entry *entry)
{
    if (record_is_free(entry_record(s, entry))) {
        pool_return(s, entry, entry_is_named(entry));
        return;
    }
    entry->hold.flags = ENTRY_LIMBO;
    list_push(&s->pool.limbo, &entry->hold.link);
    s->pool.limbo_count++;
}

void pool_discard(hf_session *s, struct entry *entry)
{
    if (!record_is_free(entry_record(s, entry)))
        lock_release(&s->agent, entry->record);
    pool_return_later(s, entry);
}

void pool_evict(hf_session *s, struct entry *entry)
{
    uint32_t place = key_place(&s->table, entry_key(entry));
    uint32_t bucket = bucket_at(&s->table, place);

    s->pool.cacheable -= (entry->hold.flags & (ENTRY_FAST | ENTRY_CACHED)) != 0;
    cache_remove(cache_chain(&s->cache, place), entry);
    lock_release_solo(&s->agent, &s->table.buckets[bucket], bucket, entry_record(s, entry),
                      entry->record);
    pool_discard(s, entry);
}

void pool_clear_limbo(hf_session *s)
{
    struct entry_pool *pool = &s->pool;

    for (struct link *link = pool->limbo.next, *next; link != &pool->limbo; link = next) {
        struct entry *entry = CONTAINER_OF(link, struct entry, hold.link);

        next = link->next;
        if (entry_mode(entry) == MODE_PERMIT)
            semaphore_tidy(&s->agent, entry->record);
        else
            lock_tidy(&s->agent, entry->record);
        if (record_is_free(entry_record(s, entry))) {
            list_remove(link);
            pool->limbo_count--;
            pool_return(s, entry, entry_is_named(entry));
        }
    }
    /* The session's marks stay in limbo, and setting one more must not walk them all. */
    pool->limbo_check_at = pool->limbo_count + pool->limbo_count / 8;
}

/* A clock sweep: an entry that has been used since the hand last passed gets another round. */
void pool_evict_cached(hf_session *s, uint32_t groups, uint32_t wanted)
{
    struct entry_pool *pool = &s->pool;

    for (uint32_t visits = 2 * groups * CHUNK_RECORDS; visits > 0 && wanted > 0; visits--) {
        struct entry *entry;

        if (++pool->hand >= groups * CHUNK_RECORDS)
            pool->hand = 0;
        entry = &pool->groups[pool->hand / CHUNK_RECORDS].entries[pool->hand % CHUNK_RECORDS];
        if (entry->hold.flags == ENTRY_CACHED) {
            pool_evict(s, entry);
            wanted--;
        }
        entry->hold.flags &= ~(uint32_t)ENTRY_RECENT;
    }
}

/* Evicts every cached name, and sees that none of those that are held will be cached. */
static void stop_caching_names(hf_session *s)
{
    struct entry_pool *pool = &s->pool;

    for (uint32_t i = 0; s->names.has_cacheable && i < pool->active * CHUNK_RECORDS; i++) {
        struct entry *entry = &pool->groups[i / CHUNK_RECORDS].entries[i % CHUNK_RECORDS];

        if ((entry->hold.flags & ENTRY_CACHED) && entry_is_named(entry)) {
            pool_evict(s, entry);
        } else if ((entry->hold.flags & ENTRY_FAST) && entry_is_named(entry)) {
            entry->hold.flags &= ~(uint32_t)ENTRY_FAST;
            pool->cacheable--;
        }
    }
    s->names.has_cacheable = false;
}

/* Memory that is needed again soon after it was freed is part of the session's steady size. */
static void note_regrowth(struct entry_pool *pool, uint32_t added)
{
    if (pool->freed > 0 && time(NULL) - pool->freed_s > REGROWTH_SECONDS)
        pool->freed = 0;
    if (pool->freed > 0)
        pool->regrown = pool->group_count;
    pool->freed -= min_u32(added, pool->freed);
}

/* Adds groups that have no chunk yet. False if there is no memory. */
static bool allocate_groups(hf_session *s, uint32_t count)
{
    struct entry_pool *pool = &s->pool;
    uint32_t total = pool->group_count + count;
    struct entry *entries;

    if (total > pool->group_capacity) {
        struct group *larger = realloc(pool->groups, 2 * (size_t)total * sizeof *larger);

        if (larger == NULL)
            return false;
        pool->groups = larger;
        pool->group_capacity = 2 * total;
    }
    if (!cache_resize(s, (size_t)total * CHUNK_RECORDS))
        return false;
    entries = block_new(count * group_size);
    if (entries == NULL)
        return false;
    for (size_t i = 0; i < count; i++)
        pool->groups[pool->group_count++] =
            (struct group){entries + i * CHUNK_RECORDS, .block_groups = i == 0 ? count : 0};
    note_regrowth(pool, count);
    return true;
}

static void activate_group(hf_session *s, uint32_t chunk)
{
    struct entry_pool *pool = &s->pool;
    struct group *group = &pool->groups[pool->active];

    group->chunk = chunk;
    for (uint32_t i = CHUNK_RECORDS; i-- > 0;) {
        group->entries[i].record = chunk * CHUNK_RECORDS + i;
        pool_offer(pool, &group->entries[i]);
    }
    for (enum chunk_part part = PART_SPARE; part < PART_ALL; part++)
        if (pool->leading[part] == pool->active &&
            chunk < chunk_part_end(&s->table.record_pool, part))
            pool->leading[part]++;
    pool->active++;
}

/* Returns as chunks_claim does, or -ENOMEM. */
static int grow(hf_session *s, bool only_for_caching)
{
    struct entry_pool *pool = &s->pool;
    struct claim claim = {s->agent.index, pool->cursor, only_for_caching};
    uint32_t wanted = min_u32(pool->active / 8 + 1, CLAIM_MAX_CHUNKS);
    uint32_t chunks[CLAIM_MAX_CHUNKS];
    int count;

    if (pool->active == pool->group_count && !allocate_groups(s, wanted))
        return -ENOMEM;
    wanted = min_u32(wanted, pool->group_count - pool->active);
    for (uint32_t i = 0; i < wanted; i++)
        chunks[i] = pool->groups[pool->active + i].chunk;
    count = chunks_claim(&s->table, &s->table.record_pool, &claim, chunks, wanted);
    pool->cursor = claim.cursor;
    for (int i = 0; i < count; i++)
        activate_group(s, chunks[i]);
    if (count > 0)
        session_request_review(s);
    return count;
}

/* Finds a free entry if it can, in the order that pool.h gives. Returns as grow does. */
static int refill_entries(hf_session *s)
{
    struct entry_pool *pool = &s->pool;
    uint32_t cached;
    int got = 1;

    if (pool->limbo_count >= pool->limbo_check_at)
        pool_clear_limbo(s);
    if (pool->free != NULL)
        return got;
    cached = pool->active * CHUNK_RECORDS - pool->held - pool->limbo_count;
    if (pool->cacheable > 0 && cached < CACHING_ROOM && pool->leading[PART_CACHING] == pool->active)
        grow(s, true);
    if (pool->free == NULL && cached > pool->held / CACHED_DENSITY)
        pool_evict_cached(s, pool->active, min_u32(cached, EVICTIONS + pool->held / 64));
    if (pool->free == NULL)
        got = grow(s, false);
    if (pool->free == NULL) {
        pool_clear_limbo(s);
        pool_evict_cached(s, pool->active, cached);
    }
    return got;
}

/* Finds so many free cells, if it can. Returns as names_grow does. */
static int refill_names(hf_session *s, uint32_t cells)
{
    struct names *names = &s->names;
    int got = 1;

    while (names->has_cacheable && names->free_count < cells && names_grow(s, true) > 0)
        continue;
    if (names->has_cacheable && names->free_count < cells) {
        stop_caching_names(s);
        /* That visited every entry. If it freed little, grow as well, so that it stays rare. */
        if (names->free_count < s->pool.held / CACHED_DENSITY)
            names_grow(s, false);
    }
    while (names->free_count < cells && got > 0)
        got = names_grow(s, false);
    if (names->free_count < cells)
        pool_clear_limbo(s);
    return got;
}

hf_status pool_allow(hf_session *s)
{
    struct entry_pool *pool = &s->pool;
    uint32_t limit;

    if (pool->held < pool->watermark)
        return HF_OK;
    limit = GET(s->table.header->tunables.max_locks_per_session);
    if (pool->held >= limit)
        return fail(s, HF_FULL,
                    "this session holds %u locks, which is its limit: release some, or raise "
                    "max_locks_per_session",
                    pool->held);
    pool->watermark = limit - pool->held < WATERMARK_STEP ? limit : pool->held + WATERMARK_STEP;
    return HF_OK;
}

hf_status pool_allow_mark(hf_session *s)
{
    uint32_t limit = GET(s->table.header->tunables.max_locks_per_session);

    if (s->pool.held + s->pool.limbo_count > limit)
        pool_clear_limbo(s);
    if (s->pool.held + s->pool.limbo_count <= limit)
        return HF_OK;
    return fail(s, HF_FULL,
                "this session's locks and the keys that it has marked abandoned are at its limit "
                "of %u: mark some consistent, or raise max_locks_per_session",
                limit);
}

hf_status pool_prepare(hf_session *s, size_t name_length)
{
    uint32_t cells = name_cell_count(name_length);
    int got = 1;

    if (s->pool.free != NULL && s->names.free_count >= cells)
        return HF_OK;
    if (s->pool.free == NULL)
        got = refill_entries(s);
    if (s->pool.free != NULL)
        got = refill_names(s, cells);
    if (s->pool.free != NULL && s->names.free_count >= cells)
        return HF_OK;
    if (got == -EDQUOT)
        return fail(s, HF_FULL,
                    "the names of this session's locks take all of its share of the table: release "
                    "some, use shorter ones, or raise max_locks_per_session and max_locks");
    if (got < 0)
        return fail_backing(s, got);
    return fail(s, HF_FULL,
                "the lock table has no room for more %s (max_locks is %u): release some locks, "
                "clear abandoned keys, or raise max_locks",
                s->pool.free == NULL ? "locks" : "names", s->table.geometry.max_locks);
}

void pool_truncate(hf_session *s, uint32_t keep)
{
    struct entry_pool *pool = &s->pool;

    for (uint32_t first = keep; first < pool->active; first += CLAIM_MAX_CHUNKS) {
        uint32_t count = min_u32(pool->active - first, CLAIM_MAX_CHUNKS);
        uint32_t chunks[CLAIM_MAX_CHUNKS];

        for (uint32_t i = 0; i < count; i++)
            chunks[i] = pool->groups[first + i].chunk;
        chunks_release(&s->table, &s->table.record_pool, chunks, count);
    }
    pool->active = keep;
    for (enum chunk_part part = PART_SPARE; part < PART_ALL; part++)
        pool->leading[part] = min_u32(pool->leading[part], keep);
}

/* Frees the allocations that begin at or after a group. */
static void free_blocks(struct entry_pool *pool, uint32_t first)
{
    for (uint32_t i = pool->group_count; i-- > first;) {
        if (pool->groups[i].block_groups > 0) {
            block_free(pool->groups[i].entries, pool->groups[i].block_groups * group_size);
            pool->group_count = i;
        }
    }
}

void pool_free_groups(hf_session *s, uint32_t keep)
{
    struct entry_pool *pool = &s->pool;
    uint32_t before = pool->group_count;

    free_blocks(pool, max_u32(keep, pool->active));
    if (pool->group_count == before)
        return;
    cache_resize(s, (size_t)pool->group_count * CHUNK_RECORDS);
    pool->freed += before - pool->group_count;
    pool->freed_s = time(NULL);
}

bool pool_init(hf_session *s)
{
    list_init(&s->pool.limbo);
    return cache_resize(s, 0);
}

void pool_deinit(hf_session *s)
{
    free_blocks(&s->pool, 0);
    free(s->pool.groups);
    free(s->names.chunks);
    cache_deinit(&s->cache);
}
