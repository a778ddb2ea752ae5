#include "client/names.h"

#include "shm/chunk.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MOST_AT_ONCE = 16,
    RELEASE_BATCH = 256,
};

static void offer(hf_session *s, uint32_t cell)
{
    SET(s->table.names[cell].next, s->names.free);
    s->names.free = cell;
    s->names.free_count++;
}

static void add_chunk(hf_session *s, uint32_t chunk)
{
    struct names *names = &s->names;
    uint32_t at = names->chunk_count++;

    for (; at > 0 && names->chunks[at - 1].chunk > chunk; at--)
        names->chunks[at] = names->chunks[at - 1];
    names->chunks[at].chunk = chunk;
    for (uint32_t n = CHUNK_NAME_CELLS; n > 0; n--)
        offer(s, chunk * CHUNK_NAME_CELLS + n - 1);
}

/* Of the room for names a session may have the same part as of the locks, and at least half. */
static uint32_t share_of_chunks(const hf_session *s)
{
    uint64_t shared = s->table.name_pool.first_kept - s->table.name_pool.first_shared;
    uint64_t share =
        shared * GET(s->table.header->tunables.max_locks_per_session) / s->table.geometry.max_locks;

    return 1 + (uint32_t)(share < shared / 2 ? shared / 2 : share > shared ? shared + 1 : share);
}

int names_grow(hf_session *s)
{
    struct names *names = &s->names;
    struct claim claim = {.slot = s->agent.index, .cursor = names->cursor};
    uint32_t wanted = names->chunk_count / 4 + 1;
    uint32_t share = share_of_chunks(s);
    uint32_t chunks[MOST_AT_ONCE];
    int count;

    if (names->chunk_count >= share)
        return -EDQUOT;
    if (wanted > share - names->chunk_count)
        wanted = share - names->chunk_count;

    if (names->chunk_count + MOST_AT_ONCE > names->chunk_capacity) {
        uint32_t capacity = 2 * (names->chunk_count + MOST_AT_ONCE);
        struct name_chunk *larger = realloc(names->chunks, capacity * sizeof *larger);

        if (larger == NULL)
            return -ENOMEM;
        names->chunks = larger;
        names->chunk_capacity = capacity;
    }
    count = chunks_claim(&s->table, &s->table.name_pool, &claim, chunks,
                         wanted < MOST_AT_ONCE ? wanted : MOST_AT_ONCE);
    names->cursor = claim.cursor;
    for (int i = 0; i < count; i++)
        add_chunk(s, chunks[i]);
    return count;
}

bool names_exceed(const hf_session *s, uint32_t keep)
{
    uint32_t count = s->names.chunk_count;

    return count > keep || (count > 0 && !chunk_is_plentiful(&s->table.name_pool,
                                                             s->names.chunks[count - 1].chunk));
}

static int compare_chunk(const void *cell, const void *item)
{
    uint32_t chunk = *(const uint32_t *)cell / CHUNK_NAME_CELLS;
    uint32_t other = ((const struct name_chunk *)item)->chunk;

    return (chunk > other) - (chunk < other);
}

/* NULL if the table has been overwritten. */
static struct name_chunk *chunk_of(const struct names *names, uint32_t cell)
{
    return bsearch(&cell, names->chunks, names->chunk_count, sizeof *names->chunks, compare_chunk);
}

/* Counts each chunk's free cells. False if the free list leads astray. */
static bool count_free(hf_session *s)
{
    struct names *names = &s->names;
    uint32_t cell = names->free;

    for (uint32_t i = 0; i < names->chunk_count; i++)
        names->chunks[i].free = 0;
    for (uint32_t left = names->free_count; left > 0; left--) {
        struct name_chunk *chunk = chunk_of(names, cell);

        if (chunk == NULL)
            return false;
        chunk->free++;
        cell = GET(s->table.names[cell].next);
    }
    return true;
}

static bool is_surplus(const hf_session *s, const struct name_chunk *chunk, uint32_t keep)
{
    return chunk == NULL || (chunk->free == CHUNK_NAME_CELLS &&
                             (chunk - s->names.chunks >= keep ||
                              !chunk_is_plentiful(&s->table.name_pool, chunk->chunk)));
}

void names_shrink(hf_session *s, uint32_t keep)
{
    struct names *names = &s->names;
    uint32_t surplus[RELEASE_BATCH];
    uint32_t cell = names->free;
    uint32_t left = names->free_count;
    uint32_t kept = 0;
    size_t count = 0;

    if (!names_exceed(s, keep) || !count_free(s))
        return;
    for (names->free_count = 0; left > 0; left--) {
        uint32_t next = GET(s->table.names[cell].next);

        if (!is_surplus(s, chunk_of(names, cell), keep))
            offer(s, cell);
        cell = next;
    }
    for (uint32_t i = 0; i < names->chunk_count; i++) {
        if (is_surplus(s, &names->chunks[i], keep))
            surplus[count++] = names->chunks[i].chunk;
        else
            names->chunks[kept++] = names->chunks[i];
        if (count == RELEASE_BATCH || i + 1 == names->chunk_count) {
            chunks_release(&s->table, &s->table.name_pool, surplus, count);
            count = 0;
        }
    }
    names->chunk_count = kept;
    names->cursor = 0;
}
