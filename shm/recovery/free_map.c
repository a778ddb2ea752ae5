#include "shm/recovery/free_map.h"

#include <stdlib.h>

enum {
    GROWTH_CHUNKS = 4,
    WORD_BITS = 64,
};

bool free_map_init(struct free_map *map, const struct chunk_pool *pool, uint32_t per_chunk)
{
    *map =
        (struct free_map){.pool = pool, .per_chunk = per_chunk, .claim = {.slot = MARK_STORE_SLOT}};
    map->bits = calloc(pool->count - pool->first_kept + 1, per_chunk / 8);
    return map->bits != NULL;
}

void free_map_deinit(struct free_map *map)
{
    free(map->bits);
}

bool free_map_covers(const struct free_map *map, uint32_t index)
{
    uint32_t chunk = index / map->per_chunk;

    return (chunk == MARK_STORE_SLOT || chunk >= map->pool->first_kept) &&
           chunk_owner(map->pool, chunk) == MARK_STORE_SLOT;
}

static size_t map_word(const struct free_map *map, uint32_t index)
{
    uint32_t first_chunk =
        index / map->per_chunk == MARK_STORE_SLOT ? MARK_STORE_SLOT : map->pool->first_kept - 1;

    return (index - first_chunk * map->per_chunk) / WORD_BITS;
}

bool free_map_is_free(const struct free_map *map, uint32_t index)
{
    return map->bits[map_word(map, index)] >> index % WORD_BITS & 1;
}

/* Makes free, or not, the entries that a mask picks from the word in which an index lies. */
static void map_change(struct free_map *map, uint32_t index, uint64_t mask, bool is_free)
{
    size_t word = map_word(map, index);

    if (is_free && (word < map->lowest_word || map->count == 0))
        map->lowest_word = word;
    map->count -= (unsigned)__builtin_popcountll(map->bits[word]);
    map->bits[word] = is_free ? map->bits[word] | mask : map->bits[word] & ~mask;
    map->count += (unsigned)__builtin_popcountll(map->bits[word]);
}

void free_map_set(struct free_map *map, uint32_t index, bool is_free)
{
    map_change(map, index, UINT64_C(1) << index % WORD_BITS, is_free);
}

void free_map_set_chunk(struct free_map *map, uint32_t chunk, bool is_free)
{
    for (uint32_t n = 0; n < map->per_chunk; n += WORD_BITS)
        map_change(map, chunk * map->per_chunk + n, UINT64_MAX, is_free);
}

bool free_map_chunk_is_free(const struct free_map *map, uint32_t chunk)
{
    for (uint32_t n = 0; n < map->per_chunk; n += WORD_BITS)
        if (map->bits[map_word(map, chunk * map->per_chunk + n)] != UINT64_MAX)
            return false;
    return true;
}

bool free_map_reserve(struct free_map *map, const struct table *table, uint32_t wanted)
{
    while (map->count < wanted) {
        uint32_t chunks[GROWTH_CHUNKS] = {0};
        int count = chunks_claim(table, map->pool, &map->claim, chunks, GROWTH_CHUNKS);

        if (count <= 0)
            return false;
        for (int i = 0; i < count; i++)
            free_map_set_chunk(map, chunks[i], true);
    }
    return true;
}

uint32_t free_map_take(struct free_map *map)
{
    uint32_t bit, index;

    while (map->bits[map->lowest_word] == 0)
        map->lowest_word++;
    bit = (uint32_t)map->lowest_word * WORD_BITS +
          (uint32_t)__builtin_ctzll(map->bits[map->lowest_word]);
    index =
        bit + (bit < map->per_chunk ? MARK_STORE_SLOT : map->pool->first_kept - 1) * map->per_chunk;
    free_map_set(map, index, false);
    return index;
}
