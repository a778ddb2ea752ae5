/*
 * Which of the mark store's records, or name cells, are free. The bitmap is private, and has room
 * for every chunk that the mark store could own: first its slot's own, and then those from
 * first_kept on.
 */
#ifndef SHM_RECOVERY_FREE_MAP_H
#define SHM_RECOVERY_FREE_MAP_H

#include "shm/core/chunk.h"

struct free_map {
    const struct chunk_pool *pool;
    uint32_t per_chunk;
    uint64_t *bits;
    uint64_t count;     /* of set bits */
    size_t lowest_word; /* none before it has a bit set */
    struct claim claim;
};

/* Nothing is free at first. False without memory. */
bool free_map_init(struct free_map *map, const struct chunk_pool *pool, uint32_t per_chunk);
void free_map_deinit(struct free_map *map);

/* Whether an index that came from the table is in one of the mark store's chunks. */
bool free_map_covers(const struct free_map *map, uint32_t index);

bool free_map_is_free(const struct free_map *map, uint32_t index);
void free_map_set(struct free_map *map, uint32_t index, bool is_free);
void free_map_set_chunk(struct free_map *map, uint32_t chunk, bool is_free);
bool free_map_chunk_is_free(const struct free_map *map, uint32_t chunk);

/* Claims chunks until enough is free. False if there is no room. */
bool free_map_reserve(struct free_map *map, const struct table *table, uint32_t wanted);

/* Takes the lowest free entry, which must have been reserved. */
uint32_t free_map_take(struct free_map *map);

#endif
