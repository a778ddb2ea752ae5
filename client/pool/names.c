#include "client/pool/names.h"

#include <errno.h>
#include <stdlib.h>

enum {
    CACHING_CHUNKS = 256, /* a session with more than this, a MiB, caches no names */
};

static void update_caching(hf_session *s)
{
    struct names *names = &s->names;
    uint32_t end = chunk_part_end(&s->table.name_pool, PART_CACHING);

    names->forbids_caching =
        names->chunk_count > CACHING_CHUNKS || names_chunks_below(s, end) < names->chunk_count;
}

static void add_chunk(hf_session *s, uint32_t chunk)
{
    struct names *names = &s->names;
    uint32_t at = names->chunk_count++;

    for (; at > 0 && names->chunks[at - 1] > chunk; at--)
        names->chunks[at] = names->chunks[at - 1];
    names->chunks[at] = chunk;
    for (uint32_t n = CHUNK_NAME_CELLS; n > 0; n--)
        names_offer(s, chunk * CHUNK_NAME_CELLS + n - 1);
}

/* Of the room for names a session may have the same part as of the locks, and at least half. */
static uint32_t share_of_chunks(const hf_session *s)
{
    uint64_t shared = s->table.name_pool.first_kept - s->table.name_pool.first_shared;
    uint64_t share =
        shared * GET(s->table.header->tunables.max_locks_per_session) / s->table.geometry.max_locks;

    return 1 + (uint32_t)(share < shared / 2 ? shared / 2 : share > shared ? shared + 1 : share);
}

static bool make_room(struct names *names, uint32_t needed)
{
    uint32_t *larger;

    if (needed <= names->chunk_capacity)
        return true;
    larger = realloc(names->chunks, 2 * (size_t)needed * sizeof *larger);
    if (larger == NULL)
        return false;
    names->chunks = larger;
    while (names->chunk_capacity < 2 * needed)
        names->chunks[names->chunk_capacity++] = 0;
    return true;
}

int names_grow(hf_session *s, bool only_for_caching)
{
    struct names *names = &s->names;
    struct claim claim = {s->agent.index, names->cursor, only_for_caching};
    uint32_t wanted = min_u32(names->chunk_count / 8 + 1, CLAIM_MAX_CHUNKS);
    uint32_t limit = share_of_chunks(s);
    uint32_t chunks[CLAIM_MAX_CHUNKS];
    int count;

    if (only_for_caching)
        limit = min_u32(limit, CACHING_CHUNKS);
    if (names->chunk_count >= limit)
        return -EDQUOT;
    wanted = min_u32(wanted, limit - names->chunk_count);
    if (!make_room(names, names->chunk_count + wanted))
        return -ENOMEM;
    memcpy(chunks, names->chunks + names->chunk_count, wanted * sizeof *chunks);
    count = chunks_claim(&s->table, &s->table.name_pool, &claim, chunks, wanted);
    names->cursor = claim.cursor;
    for (int i = 0; i < count; i++)
        add_chunk(s, chunks[i]);
    update_caching(s);
    session_request_review(s);
    return count;
}

uint32_t names_chunks_below(const hf_session *s, uint32_t end)
{
    uint32_t low = 0;
    uint32_t high = s->names.chunk_count;

    while (low < high) {
        uint32_t middle = (low + high) / 2;

        if (s->names.chunks[middle] < end)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void names_truncate(hf_session *s, uint32_t keep)
{
    struct names *names = &s->names;

    chunks_release(&s->table, &s->table.name_pool, names->chunks + keep, names->chunk_count - keep);
    names->chunk_count = keep;
    update_caching(s);
}
