/*
 * The sparse regions as one process can reach them.
 *
 * Reading a hole of the table gives it memory, and mlockall or a leak checker reads all that is
 * readable. So in a client the sparse regions start closed (PROT_NONE), and are opened as far as
 * they come into use: by pool_reach for a chunk, and by window_touch for an id or an inner id.
 */
#ifndef SHM_CORE_REACH_H
#define SHM_CORE_REACH_H

#include "shm/core/layout.h"

#include <stdbool.h>

/*
 * Chunks of records or of name cells. Chunk n, for n below the number of slots, is slot n's own.
 * Those from first_shared go to any session, and those from first_kept to the mark store.
 */
struct chunk_pool {
    char *base;
    _Atomic uint32_t *owners;
    uint32_t first_shared, first_kept, count;
    /* How many chunks of each of the three ranges are known to be open. */
    _Atomic uint32_t open[3];
};

struct sparse_array {
    char *base;
    uint32_t count;
    _Atomic uint32_t open; /* the items below this are known to be open */
};

struct window_view {
    char *base;                       /* in a client, NULL until table_map_windows */
    uint64_t capacity, step;          /* in positions; a step has TABLE_ALIGN bytes */
    uint64_t open_start, open_length; /* these positions are known to be open */
};

static inline size_t table_align(size_t size)
{
    return (size + TABLE_ALIGN - 1) / TABLE_ALIGN * TABLE_ALIGN;
}

static inline size_t window_size(const struct window_view *view)
{
    return view->capacity / view->step * TABLE_ALIGN;
}

/* The slow halves of pool_reach and window_touch. They cannot fail, and keep errno. */
__attribute__((cold)) void pool_open(const struct chunk_pool *pool, uint32_t chunk);
__attribute__((cold)) void window_open_around(const struct window_view *view,
                                              const struct window *window, uint64_t position);

/* Opens the positions from start up to end. */
void window_open(const struct window_view *view, uint64_t start, uint64_t end);

static inline bool pool_is_open(const struct chunk_pool *pool, uint32_t chunk)
{
    return chunk < GET(pool->open[0]) || chunk - pool->first_shared < GET(pool->open[1]);
}

/* Makes a chunk accessible to this process, and all lower ones of its range. It backs nothing. */
static inline void pool_reach(const struct chunk_pool *pool, uint32_t chunk)
{
    if (!pool_is_open(pool, chunk))
        pool_open(pool, chunk);
}

/* The slow half of sparse_item. False if there is no such item. */
__attribute__((cold)) bool sparse_open(const struct sparse_array *array, uint32_t index,
                                       size_t item_size);

/* An item, made accessible to this process, or NULL if there is none. It backs nothing. */
static inline void *sparse_item(const struct sparse_array *array, uint32_t index, size_t item_size)
{
    return index < GET(array->open) || sparse_open(array, index, item_size)
               ? array->base + index * item_size
               : NULL;
}

/* Opens the reports of the first slots, this one among them. Returns how many. */
uint32_t reports_open(char *reports, uint32_t slot_count, uint32_t slot);

#endif
