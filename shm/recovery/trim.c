#include "shm/recovery/trim.h"

#include "shm/core/chunk.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Warm chunks that stay, in each pool, for transactions that come seconds apart. */
    RESERVE_CHUNKS = 64,
    LONGEST_RUN = 256,
    /* A run is out of the sessions' reach for a moment, so it is at most this part of the pool. */
    RUN_DIVISOR = 64,
    PAGES_PER_QUERY = 4096,
};

/* Consecutive chunks that the agent has claimed, and has yet to give back. */
struct run {
    const struct agent *agent;
    const struct chunk_pool *pool;
    uint32_t first, length;
};

static void run_finish(struct run *run)
{
    const struct chunk_pool *pool = run->pool;

    table_unback(pool->base + (size_t)run->first * CHUNK_SIZE, (size_t)run->length * CHUNK_SIZE);
    for (uint32_t chunk = run->first; chunk < run->first + run->length; chunk++)
        RELEASE(pool->owners[chunk], 0); /* pairs with try_claim in chunk.c */
    run->length = 0;
}

/* Adds a chunk to the run if its owner entry is still as expected, and says whether it did. */
static bool run_add(struct run *run, uint32_t chunk, uint32_t expected)
{
    const struct chunk_pool *pool = run->pool;

    if (run->length > 0 && (chunk != run->first + run->length || chunk % LONGEST_RUN == 0 ||
                            run->length > (pool->first_kept - pool->first_shared) / RUN_DIVISOR))
        run_finish(run);
    /* Pairs with chunks_release, so that the last owner has finished with the page. */
    if (!atomic_compare_exchange_strong_explicit(&pool->owners[chunk], &expected, run->agent->index,
                                                 memory_order_acquire, memory_order_relaxed))
        return false;
    if (run->length++ == 0)
        run->first = chunk;
    return true;
}

static void recover_pool(const struct chunk_pool *pool)
{
    for (uint32_t chunk = 0; chunk < pool->count; chunk++) {
        uint32_t entry = GET(pool->owners[chunk]);

        if (entry >= FIRST_DAEMON_SLOT && entry < FIRST_CLIENT_SLOT)
            RELEASE(pool->owners[chunk], 0); /* pairs with try_claim in chunk.c */
    }
}

void trim_recover(const struct table *table)
{
    recover_pool(&table->record_pool);
    recover_pool(&table->name_pool);
}

static bool has_old_library(const struct table *table)
{
    uint32_t used = table_slots_used(table);

    for (uint32_t i = FIRST_CLIENT_SLOT; i < used; i++) {
        const struct slot *slot = &table->slots[i];

        if (atomic_load(&slot->state) == SLOT_LIVE && GET(slot->new_library) != GET(slot->session))
            return true;
    }
    return false;
}

/*
 * The second check is for this race:
 *
 *   1. we find no session with an old library;
 *   2. the manager admits one, and its trim_disable_warm finds nothing to turn off;
 *   3. we turn warm chunks on.
 *
 * The two fences pair, so either the second check sees that session or step 2 sees our store.
 */
void trim_enable_warm(const struct agent *agent)
{
    const struct table *table = agent->table;

    if (warm_chunks_are_on(table) || has_old_library(table))
        return;
    SET(table->header->warm_chunks, warm_chunks_word(agent->index, GET(agent->slot->session)));
    atomic_thread_fence(memory_order_seq_cst);
    if (has_old_library(table))
        trim_disable_warm(table);
}

void trim_disable_warm(const struct table *table)
{
    atomic_thread_fence(memory_order_seq_cst); /* pairs with trim_enable_warm */
    if (atomic_exchange_explicit(&table->header->warm_chunks, 0, memory_order_relaxed) != 0)
        trim_forget_warm(table);
}

static void forget_pool(const struct chunk_pool *pool)
{
    for (uint32_t chunk = pool->first_shared; chunk < pool->first_kept; chunk++) {
        uint32_t entry = GET(pool->owners[chunk]);

        /* A CAS continues the release sequence that the chunk's last owner began. */
        while (chunk_is_warm(entry) &&
               !atomic_compare_exchange_weak_explicit(&pool->owners[chunk], &entry, 0,
                                                      memory_order_relaxed, memory_order_relaxed))
            continue;
    }
}

void trim_forget_warm(const struct table *table)
{
    forget_pool(&table->record_pool);
    forget_pool(&table->name_pool);
}

uint32_t trim_warm(const struct agent *agent, const struct chunk_pool *pool)
{
    uint32_t reserve = warm_chunks_are_on(agent->table) ? RESERVE_CHUNKS : 0;
    struct run run = {.agent = agent, .pool = pool};
    uint32_t in_use = 0;

    for (uint32_t chunk = 0; chunk < pool->count; chunk++) {
        uint32_t entry = GET(pool->owners[chunk]);

        in_use += entry != 0;
        if (!chunk_is_warm(entry))
            continue;
        if (reserve > 0)
            reserve--;
        else if (entry & CHUNK_AGED)
            in_use -= run_add(&run, chunk, entry);
        else
            atomic_compare_exchange_strong_explicit(&pool->owners[chunk], &entry,
                                                    entry | CHUNK_AGED, memory_order_relaxed,
                                                    memory_order_relaxed);
    }
    run_finish(&run);
    return in_use;
}

/* A slot that is in use must find its own chunk free, whenever it first needs it. */
static bool is_stray(const struct table *table, const struct chunk_pool *pool, uint32_t chunk)
{
    return GET(pool->owners[chunk]) == 0 &&
           (chunk >= pool->first_shared ||
            (chunk != MARK_STORE_SLOT && GET(table->slots[chunk].state) == SLOT_FREE));
}

void trim_strays(const struct agent *agent, const struct chunk_pool *pool)
{
    uint32_t per_page = (uint32_t)getpagesize() / CHUNK_SIZE;
    struct run run = {.agent = agent, .pool = pool};
    unsigned char is_resident[PAGES_PER_QUERY];

    for (uint32_t first = 0; first < pool->count; first += PAGES_PER_QUERY * per_page) {
        uint32_t count = pool->count - first;

        if (count > PAGES_PER_QUERY * per_page)
            count = PAGES_PER_QUERY * per_page;
        if (mincore(pool->base + (size_t)first * CHUNK_SIZE, (size_t)count * CHUNK_SIZE,
                    is_resident) < 0)
            break;
        for (uint32_t i = 0; i < count; i++)
            if ((is_resident[i / per_page] & 1) && is_stray(agent->table, pool, first + i))
                run_add(&run, first + i, 0);
        run_finish(&run);
    }
}
