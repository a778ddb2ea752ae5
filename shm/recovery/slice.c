#include "shm/recovery/slice.h"

#include "shm/core/chunk.h"

enum {
    RUN_MAX = 256 /* a megabyte, which the kernel takes back in some 200 us */
};

void chunk_run_release(struct chunk_run *run, const struct table *table,
                       const struct chunk_pool *pool, struct slice *slice)
{
    uint32_t chunks[RUN_MAX];

    if (run->length == 0)
        return;
    for (uint32_t i = 0; i < run->length; i++)
        chunks[i] = run->first + i;
    chunks_release(table, pool, chunks, run->length);
    if (run->first >= pool->first_shared)
        slice->work += WORK_SYSTEM_CALL;
    run->length = 0;
}

void chunk_run_add(struct chunk_run *run, const struct table *table, const struct chunk_pool *pool,
                   uint32_t chunk, struct slice *slice)
{
    if (run->length == RUN_MAX || chunk != run->first + run->length)
        chunk_run_release(run, table, pool, slice);
    if (run->length++ == 0)
        run->first = chunk;
    slice->work += WORK_FREE_CHUNK;
}
