#include "client/pool/pool.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

enum {
    WATERMARK_STEP = 64,
    PARKING_ROOM = 1024, /* entries that a session adds for parking alone */
    EVICTIONS = 16,      /* at a time */
    /* A search for a parked entry is worth making if one in this many is parked. */
    PARKED_DENSITY = 16,
    REGROWTH_SECONDS = 60,
};

static const size_t group_size = CHUNK_RECORDS * sizeof(struct entry);

void stock_return_later(hf_session *s, struct entry *entry)
{
    if (record_is_free(entry_record(s, entry))) {
        stock_return(s, entry, entry_is_named(entry));
        return;
    }
    entry->hold.flags = ENTRY_LIMBO;
    list_push(&s->stock.limbo, &entry->hold.link);
    s->stock.limbo_count++;
}

void stock_discard(hf_session *s, struct entry *entry)
{
    if (!record_is_free(entry_record(s, entry)))
        lock_release(&s->agent, entry->record);
    stock_return_later(s, entry);
}

void stock_evict(hf_session *s, struct entry *entry)
{
    uint32_t place = key_place(&s->table, entry_key(entry));
    uint32_t bucket = bucket_at(&s->table, place);

    s->stock.parkable -= (entry->hold.flags & (ENTRY_FAST | ENTRY_PARKED)) != 0;
    cache_remove(cache_chain(&s->cache, place), entry);
    lock_release_solo(&s->agent, &s->table.buckets[bucket], bucket, entry_record(s, entry),
                      entry->record);
    stock_discard(s, entry);
}

void stock_clear_limbo(hf_session *s)
{
    struct stock *stock = &s->stock;

    for (struct link *link = stock->limbo.next, *next; link != &stock->limbo; link = next) {
        struct entry *entry = CONTAINER_OF(link, struct entry, hold.link);

        next = link->next;
        lock_tidy(&s->agent, entry->record);
        if (record_is_free(entry_record(s, entry))) {
            list_remove(link);
            stock->limbo_count--;
            stock_return(s, entry, entry_is_named(entry));
        }
    }
    /* The session's marks stay in limbo, and setting one more must not walk them all. */
    stock->limbo_check_at = stock->limbo_count + stock->limbo_count / 8;
}

/* A clock sweep: an entry that has been used since the hand last passed gets another round. */
void stock_evict_parked(hf_session *s, uint32_t groups, uint32_t wanted)
{
    struct stock *stock = &s->stock;

    for (uint32_t looks = 2 * groups * CHUNK_RECORDS; looks > 0 && wanted > 0; looks--) {
        struct entry *entry;

        if (++stock->hand >= groups * CHUNK_RECORDS)
            stock->hand = 0;
        entry = &stock->groups[stock->hand / CHUNK_RECORDS].entries[stock->hand % CHUNK_RECORDS];
        if (entry->hold.flags == ENTRY_PARKED) {
            stock_evict(s, entry);
            wanted--;
        }
        entry->hold.flags &= ~(uint32_t)ENTRY_RECENT;
    }
}

/* Evicts every parked name, and sees that none of those that are held will be parked. */
static void stop_parking_names(hf_session *s)
{
    struct stock *stock = &s->stock;

    for (uint32_t i = 0; s->names.has_parkable && i < stock->active * CHUNK_RECORDS; i++) {
        struct entry *entry = &stock->groups[i / CHUNK_RECORDS].entries[i % CHUNK_RECORDS];

        if ((entry->hold.flags & ENTRY_PARKED) && entry_is_named(entry)) {
            stock_evict(s, entry);
        } else if ((entry->hold.flags & ENTRY_FAST) && entry_is_named(entry)) {
            entry->hold.flags &= ~(uint32_t)ENTRY_FAST;
            stock->parkable--;
        }
    }
    s->names.has_parkable = false;
}

/* Memory that is needed again soon after it was freed is part of the session's steady size. */
static void note_regrowth(struct stock *stock, uint32_t added)
{
    if (stock->freed > 0 && time(NULL) - stock->freed_s > REGROWTH_SECONDS)
        stock->freed = 0;
    if (stock->freed > 0)
        stock->regrown = stock->group_count;
    stock->freed -= min_u32(added, stock->freed);
}

/* Adds groups that have no chunk yet. False if there is no memory. */
static bool allocate_groups(hf_session *s, uint32_t count)
{
    struct stock *stock = &s->stock;
    uint32_t total = stock->group_count + count;
    struct entry *entries;

    if (total > stock->group_capacity) {
        struct group *larger = realloc(stock->groups, 2 * (size_t)total * sizeof *larger);

        if (larger == NULL)
            return false;
        stock->groups = larger;
        stock->group_capacity = 2 * total;
    }
    if (!cache_resize(s, (size_t)total * CHUNK_RECORDS))
        return false;
    entries = block_new(count * group_size);
    if (entries == NULL)
        return false;
    for (size_t i = 0; i < count; i++)
        stock->groups[stock->group_count++] =
            (struct group){entries + i * CHUNK_RECORDS, .block_groups = i == 0 ? count : 0};
    note_regrowth(stock, count);
    return true;
}

static void activate_group(hf_session *s, uint32_t chunk)
{
    struct stock *stock = &s->stock;
    struct group *group = &stock->groups[stock->active];

    group->chunk = chunk;
    for (uint32_t i = CHUNK_RECORDS; i-- > 0;) {
        group->entries[i].record = chunk * CHUNK_RECORDS + i;
        stock_offer(stock, &group->entries[i]);
    }
    for (enum pool_part part = PART_SPARE; part < PART_ALL; part++)
        if (stock->leading[part] == stock->active &&
            chunk < pool_part_end(&s->table.record_pool, part))
            stock->leading[part]++;
    stock->active++;
}

/* Returns as chunks_claim does, or -ENOMEM. */
static int grow(hf_session *s, bool only_for_parking)
{
    struct stock *stock = &s->stock;
    struct claim claim = {s->agent.index, stock->cursor, only_for_parking};
    uint32_t wanted = min_u32(stock->active / 8 + 1, CLAIM_MAX_CHUNKS);
    uint32_t chunks[CLAIM_MAX_CHUNKS];
    int count;

    if (stock->active == stock->group_count && !allocate_groups(s, wanted))
        return -ENOMEM;
    wanted = min_u32(wanted, stock->group_count - stock->active);
    for (uint32_t i = 0; i < wanted; i++)
        chunks[i] = stock->groups[stock->active + i].chunk;
    count = chunks_claim(&s->table, &s->table.record_pool, &claim, chunks, wanted);
    stock->cursor = claim.cursor;
    for (int i = 0; i < count; i++)
        activate_group(s, chunks[i]);
    if (count > 0)
        session_request_review(s);
    return count;
}

/* Finds a free entry, if it can. Returns as grow does. */
static int refill_entries(hf_session *s)
{
    struct stock *stock = &s->stock;
    uint32_t parked;
    int got = 1;

    if (stock->limbo_count >= stock->limbo_check_at)
        stock_clear_limbo(s);
    if (stock->free != NULL)
        return got;
    parked = stock->active * CHUNK_RECORDS - stock->held - stock->limbo_count;
    if (stock->parkable > 0 && parked < PARKING_ROOM &&
        stock->leading[PART_PARKED] == stock->active)
        grow(s, true);
    if (stock->free == NULL && parked > stock->held / PARKED_DENSITY)
        stock_evict_parked(s, stock->active, min_u32(parked, EVICTIONS + stock->held / 64));
    if (stock->free == NULL)
        got = grow(s, false);
    if (stock->free == NULL) {
        stock_clear_limbo(s);
        stock_evict_parked(s, stock->active, parked);
    }
    return got;
}

/* Finds so many free cells, if it can. Returns as names_grow does. */
static int refill_names(hf_session *s, uint32_t cells)
{
    struct names *names = &s->names;
    int got = 1;

    while (names->has_parkable && names->free_count < cells && names_grow(s, true) > 0)
        continue;
    if (names->has_parkable && names->free_count < cells) {
        stop_parking_names(s);
        /* That visited every entry. If it freed little, grow as well, so that it stays rare. */
        if (names->free_count < s->stock.held / PARKED_DENSITY)
            names_grow(s, false);
    }
    while (names->free_count < cells && got > 0)
        got = names_grow(s, false);
    if (names->free_count < cells)
        stock_clear_limbo(s);
    return got;
}

hf_status stock_allow(hf_session *s)
{
    struct stock *stock = &s->stock;
    uint32_t limit;

    if (stock->held < stock->watermark)
        return HF_OK;
    limit = GET(s->table.header->tunables.max_locks_per_session);
    if (stock->held >= limit)
        return fail(s, HF_FULL,
                    "this session holds %u locks, which is its limit: release some, or raise "
                    "max_locks_per_session",
                    stock->held);
    stock->watermark = limit - stock->held < WATERMARK_STEP ? limit : stock->held + WATERMARK_STEP;
    return HF_OK;
}

hf_status stock_allow_mark(hf_session *s)
{
    uint32_t limit = GET(s->table.header->tunables.max_locks_per_session);

    if (s->stock.held + s->stock.limbo_count > limit)
        stock_clear_limbo(s);
    if (s->stock.held + s->stock.limbo_count <= limit)
        return HF_OK;
    return fail(s, HF_FULL,
                "this session's locks and the keys that it has marked abandoned are at its limit "
                "of %u: mark some consistent, or raise max_locks_per_session",
                limit);
}

hf_status stock_prepare(hf_session *s, size_t name_length)
{
    uint32_t cells = name_cell_count(name_length);
    int got = 1;

    if (s->stock.free != NULL && s->names.free_count >= cells)
        return HF_OK;
    if (s->stock.free == NULL)
        got = refill_entries(s);
    if (s->stock.free != NULL)
        got = refill_names(s, cells);
    if (s->stock.free != NULL && s->names.free_count >= cells)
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
                s->stock.free == NULL ? "locks" : "names", s->table.geometry.max_locks);
}

void stock_truncate(hf_session *s, uint32_t keep)
{
    struct stock *stock = &s->stock;

    for (uint32_t first = keep; first < stock->active; first += CLAIM_MAX_CHUNKS) {
        uint32_t count = min_u32(stock->active - first, CLAIM_MAX_CHUNKS);
        uint32_t chunks[CLAIM_MAX_CHUNKS];

        for (uint32_t i = 0; i < count; i++)
            chunks[i] = stock->groups[first + i].chunk;
        chunks_release(&s->table, &s->table.record_pool, chunks, count);
    }
    stock->active = keep;
    for (enum pool_part part = PART_SPARE; part < PART_ALL; part++)
        stock->leading[part] = min_u32(stock->leading[part], keep);
}

/* Frees the allocations that begin at or after a group. */
static void free_blocks(struct stock *stock, uint32_t first)
{
    for (uint32_t i = stock->group_count; i-- > first;) {
        if (stock->groups[i].block_groups > 0) {
            block_free(stock->groups[i].entries, stock->groups[i].block_groups * group_size);
            stock->group_count = i;
        }
    }
}

void stock_free_groups(hf_session *s, uint32_t keep)
{
    struct stock *stock = &s->stock;
    uint32_t before = stock->group_count;

    free_blocks(stock, max_u32(keep, stock->active));
    if (stock->group_count == before)
        return;
    cache_resize(s, (size_t)stock->group_count * CHUNK_RECORDS);
    stock->freed += before - stock->group_count;
    stock->freed_s = time(NULL);
}

bool stock_init(hf_session *s)
{
    list_init(&s->stock.limbo);
    return cache_resize(s, 0);
}

void stock_deinit(hf_session *s)
{
    free_blocks(&s->stock, 0);
    free(s->stock.groups);
    free(s->names.chunks);
    cache_deinit(&s->cache);
}
