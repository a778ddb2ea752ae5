#include "client/stock.h"

#include "shm/chunk.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

enum {
    BATCH_CHUNKS = 16,
    WATERMARK_STEP = 64,

    PARKING_ROOM = 1024, /* entries that a session adds for parking alone */
    EVICTIONS = 16,      /* at a time */
    GROWTH_PAUSE = 1024,

    SMALL_STOCK = 2048,    /* is never shrunk: 256 KiB, shared and private together */
    MODEST_STOCK = 20000,  /* outlasts its wave */
    STEADY_WAVES = 3,      /* in a row make a large stock the steady size */
    CALLS_PER_CHECK = 256, /* between looks at the clock */
    QUIET_CHECKS = 16,     /* a quiet spell is this many of those, */
    QUIET_SECONDS = 2,     /* or this long */
};

struct batch {
    struct batch *next;
    struct entry *entries;
    uint32_t size; /* entries */
    uint32_t allocated;
    bool is_scarce;
    uint32_t chunks[BATCH_CHUNKS];
};

static void offer(struct stock *stock, struct entry *entry)
{
    entry->next = stock->free;
    stock->free = entry;
}

void stock_return_later(hf_session *s, struct entry *entry)
{
    if (record_is_free(entry_record(s, entry))) {
        stock_return(s, entry, entry_is_named(entry));
        return;
    }
    entry->hold.flags = ENTRY_LIMBO;
    entry->next = s->stock.limbo;
    s->stock.limbo = entry;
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

    cache_remove(cache_chain(&s->cache, place), entry);
    lock_release_solo(&s->agent, &s->table.buckets[bucket], bucket, entry_record(s, entry),
                      entry->record);
    stock_discard(s, entry);
}

static void clear_limbo(hf_session *s)
{
    struct entry *entry = s->stock.limbo;

    s->stock.limbo = NULL;
    s->stock.limbo_count = 0;
    for (struct entry *next; entry != NULL; entry = next) {
        next = entry->next;
        lock_tidy(&s->agent, entry->record);
        stock_return_later(s, entry);
    }
}

/* A clock sweep: an entry that has been used since the hand last passed gets another round. */
static void evict_some(hf_session *s, uint32_t wanted)
{
    struct stock *stock = &s->stock;

    for (uint32_t looks = 2 * stock->capacity; looks > 0 && wanted > 0; looks--) {
        struct entry *entry;

        if (stock->hand == NULL || stock->hand_offset == stock->hand->size) {
            stock->hand = stock->hand && stock->hand->next ? stock->hand->next : stock->batches;
            stock->hand_offset = 0;
        }
        entry = &stock->hand->entries[stock->hand_offset++];
        if (entry->hold.flags == ENTRY_PARKED) {
            stock_evict(s, entry);
            wanted--;
        }
        entry->hold.flags &= ~(uint32_t)ENTRY_RECENT;
    }
}

static void batch_free(struct batch *batch)
{
    if (batch != NULL)
        block_free(batch->entries, batch->allocated * sizeof(struct entry));
    free(batch);
}

/* Returns as chunks_claim does, or -ENOMEM. */
static int grow(hf_session *s, bool only_plentiful)
{
    struct stock *stock = &s->stock;
    struct claim claim = {s->agent.index, stock->cursor, only_plentiful};
    uint32_t wanted = stock->capacity / CHUNK_RECORDS / 4 + 1;
    struct batch *batch = calloc(1, sizeof *batch);
    int count = -ENOMEM;

    if (batch == NULL)
        return count;
    wanted = wanted < BATCH_CHUNKS ? wanted : BATCH_CHUNKS;
    batch->allocated = wanted * CHUNK_RECORDS;
    batch->entries = block_new(batch->allocated * sizeof(struct entry));
    if (batch->entries != NULL && cache_resize(s, stock->capacity + batch->allocated))
        count = chunks_claim(&s->table, &s->table.record_pool, &claim, batch->chunks, wanted);
    if (count <= 0) {
        batch_free(batch);
        return count;
    }
    batch->size = (uint32_t)count * CHUNK_RECORDS;
    batch->is_scarce = !chunk_is_plentiful(&s->table.record_pool, batch->chunks[count - 1]);
    for (uint32_t i = batch->size; i-- > 0;) {
        batch->entries[i].record =
            batch->chunks[i / CHUNK_RECORDS] * CHUNK_RECORDS + i % CHUNK_RECORDS;
        offer(stock, &batch->entries[i]);
    }
    batch->next = stock->batches;
    stock->batches = batch;
    stock->capacity += batch->size;
    stock->scarce += batch->is_scarce;
    stock->cursor = claim.cursor;
    return count;
}

static int refill(hf_session *s)
{
    struct stock *stock = &s->stock;
    uint32_t parked;

    clear_limbo(s);
    parked = stock->capacity - stock->held - stock->limbo_count;
    if (stock->free == NULL && parked > 0) {
        /* With a fifth or more of the entries parked, the sweep soon finds one. */
        if (stock->growth_pause > 0)
            stock->growth_pause--;
        else if ((parked < PARKING_ROOM || parked < stock->held / 4) && grow(s, true) <= 0)
            stock->growth_pause = GROWTH_PAUSE;
        if (stock->free == NULL)
            evict_some(s, parked < EVICTIONS ? parked : EVICTIONS + stock->held / 64);
    }
    return stock->free != NULL ? 1 : grow(s, false);
}

/* Name chunks to keep with so many entries. */
static uint32_t names_for(uint32_t entries)
{
    return 2 * entries / CHUNK_NAME_CELLS;
}

static bool exceeds(const hf_session *s, uint32_t keep)
{
    return s->stock.capacity > keep || s->stock.scarce > 0 || names_exceed(s, names_for(keep));
}

/* A review looks at the whole stock, so only a wave that used much of it is followed by one. */
static void expect_ebb(hf_session *s)
{
    struct stock *stock = &s->stock;

    if (stock->watermark >= stock->capacity / 4 && exceeds(s, SMALL_STOCK)) {
        stock->review_below = stock->watermark / 4 + 1;
        stock->shrinking = false;
    }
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
    expect_ebb(s);
    return HF_OK;
}

hf_status stock_allow_mark(hf_session *s)
{
    uint32_t limit = GET(s->table.header->tunables.max_locks_per_session);

    if (s->stock.held + s->stock.limbo_count > limit)
        clear_limbo(s);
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
        got = refill(s);
    while (got > 0 && s->names.free_count < cells) {
        got = names_grow(s);
        if (got <= 0) {
            clear_limbo(s);
            evict_some(s, s->stock.capacity);
        }
    }
    expect_ebb(s);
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

/* Empties a batch that has nothing held, if its latches allow. */
static bool vacate(hf_session *s, struct batch *batch)
{
    for (uint32_t i = 0; i < batch->size; i++)
        if (batch->entries[i].hold.flags & (ENTRY_HELD | ENTRY_LIMBO))
            return false;
    for (uint32_t i = 0; i < batch->size; i++) {
        if (batch->entries[i].hold.flags & ENTRY_PARKED)
            stock_evict(s, &batch->entries[i]);
        if (batch->entries[i].hold.flags != 0)
            return false;
    }
    return true;
}

static void shrink(hf_session *s, uint32_t keep)
{
    struct stock *stock = &s->stock;
    uint32_t before = stock->capacity;

    clear_limbo(s);
    for (struct batch **link = &stock->batches, *batch; (batch = *link) != NULL;) {
        if ((stock->capacity > keep || batch->is_scarce) && vacate(s, batch)) {
            *link = batch->next;
            stock->capacity -= batch->size;
            stock->scarce -= batch->is_scarce;
            chunks_release(&s->table, &s->table.record_pool, batch->chunks,
                           batch->size / CHUNK_RECORDS);
            batch_free(batch);
        } else {
            link = &batch->next;
        }
    }
    if (stock->capacity != before) {
        stock->free = NULL;
        stock->hand = NULL;
        stock->cursor = 0;
        for (struct batch *batch = stock->batches; batch != NULL; batch = batch->next)
            for (uint32_t i = batch->size; i-- > 0;)
                if (batch->entries[i].hold.flags == 0)
                    offer(stock, &batch->entries[i]);
        if (keep > 0)
            cache_resize(s, stock->capacity);
    }
    names_shrink(s, names_for(keep));
}

static void review_wave(hf_session *s, int64_t now_s)
{
    struct stock *stock = &s->stock;
    uint32_t keep = SMALL_STOCK;

    if (!stock->shrinking) {
        stock->waves = now_s - stock->wave_s > QUIET_SECONDS ? 1 : stock->waves + 1;
        if (stock->waves >= STEADY_WAVES)
            keep = UINT32_MAX / 2;
        else if (stock->capacity <= MODEST_STOCK)
            keep = MODEST_STOCK;
    }
    if (exceeds(s, keep))
        shrink(s, keep);
    /* What is still held may stand in the way. Look again each time that half of it has gone. */
    stock->shrinking = exceeds(s, keep);
    stock->review_below = stock->shrinking ? (stock->held + 1) / 2 : 0;
}

void stock_review(hf_session *s)
{
    struct stock *stock = &s->stock;
    uint32_t keep = 4 * stock->watermark > SMALL_STOCK ? 4 * stock->watermark : SMALL_STOCK;
    int64_t now_s = time(NULL);

    stock->calls_left = CALLS_PER_CHECK;
    if (stock->held < stock->review_below) {
        review_wave(s, now_s);
    } else if (++stock->quiet < QUIET_CHECKS + stock->capacity / 1024 &&
               now_s - stock->wave_s <= QUIET_SECONDS) {
        return;
    } else if (exceeds(s, keep)) {
        shrink(s, keep);
        stock->waves = 0;
    }
    stock->watermark = stock->held;
    stock->quiet = 0;
    stock->wave_s = now_s;
}

void stock_drain(hf_session *s)
{
    shrink(s, 0);
}

void stock_deinit(hf_session *s)
{
    for (struct batch *batch = s->stock.batches, *next; batch != NULL; batch = next) {
        next = batch->next;
        batch_free(batch);
    }
    free(s->names.chunks);
    cache_deinit(&s->cache);
}
