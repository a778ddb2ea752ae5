#include "shm/core/regions.h"

enum {
    LEAST_BUCKETS = 4096,
    LEAST_NAME_CHUNKS = 16, /* so that the smallest table takes the longest names */
    HISTORY_FACTOR = 8,     /* an old snapshot may hold this many times xid_history */
    LOCKS_PER_TENURE = 16,
    LEAST_TENURES = 1024,
    CELLS_PER_TENURE = 8, /* on average, which is room for names of 448 bytes */
};

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static uint64_t power_of_two(uint64_t wanted, uint64_t least)
{
    while (least < wanted)
        least *= 2;
    return least;
}

static struct chunk_pool chunk_pool_sized(uint32_t slots, uint32_t shared)
{
    return (struct chunk_pool){
        .first_shared = slots, .first_kept = slots + shared, .count = slots + 2 * shared};
}

/* The next region after the first *used bytes. With no base, only the size is of use. */
static void *place_after(size_t *used, char *base, size_t size)
{
    size_t offset = *used;

    *used += table_align(size);
    return base != NULL ? base + offset : NULL;
}

static void *place(struct table *table, char *base, size_t size)
{
    return place_after(&table->size, base, size);
}

void regions_lay_out_cluster(struct table *table, char *base)
{
    struct cluster_view *view = &table->cluster;
    struct annex_view *annex = &table->annexes[ANNEX_CLUSTER];
    size_t slots = table->slot_count;
    size_t tenures = LEAST_TENURES + table->geometry.max_locks / LOCKS_PER_TENURE;
    size_t heads = power_of_two(tenures, 1);
    size_t size = 0;

    view->header = place_after(&size, base, CLUSTER_HEADER_SIZE);
    view->slot_news = place_after(&size, base, round_up(slots, 64) / 8);
    view->tenure_news = place_after(&size, base, round_up(tenures, 64) / 8);
    view->petitions = place_after(&size, base, slots * PETITION_SIZE);
    view->heads = place_after(&size, base, heads * sizeof *view->heads);
    view->head_mask = (uint32_t)heads - 1;
    annex->dense_size = size;

    view->bodies.count = (uint32_t)slots;
    view->bodies.base = place_after(&size, base, slots * PETITION_BODY_SIZE);
    view->tenures.count = (uint32_t)tenures;
    view->tenures.base = place_after(&size, base, tenures * TENURE_SIZE);
    view->cells.count = (uint32_t)tenures * CELLS_PER_TENURE;
    view->cells.base = place_after(&size, base, tenures * CELLS_PER_TENURE * TENURE_CELL_SIZE);
    annex->size = size;
    annex->base = base;
}

void regions_lay_out(struct table *table, const struct table_header *header, char *base)
{
    const struct geometry *geometry = &header->geometry;
    uint32_t slots = FIRST_CLIENT_SLOT + geometry->max_sessions;
    uint32_t chunks = (geometry->max_locks + CHUNK_RECORDS - 1) / CHUNK_RECORDS;
    uint64_t history = power_of_two(geometry->xid_history, HISTORY_STEP);
    struct chunk_pool *records = &table->record_pool;
    struct chunk_pool *names = &table->name_pool;

    *table = (struct table){
        .id = header->id,
        .geometry = *geometry,
        .slot_count = slots,
        .bucket_count = (uint32_t)power_of_two(geometry->max_locks / 4, LEAST_BUCKETS),
        .record_pool = chunk_pool_sized(slots, chunks),
        .name_pool = chunk_pool_sized(slots, chunks + LEAST_NAME_CHUNKS),
        .extension_size = sizeof(struct extension) + round_up(slots, 512) / 8,
        .windows = {{.capacity = history * HISTORY_FACTOR, .step = HISTORY_STEP},
                    {.capacity = history, .step = TABLE_ALIGN / sizeof(struct inner_id)}}};
    table->bucket_mask = table->bucket_count - 1;
    table->semaphore_bucket_count =
        (uint32_t)power_of_two(table->bucket_count / 16, TABLE_ALIGN / sizeof *table->buckets);
    table->annexes[ANNEX_SEMAPHORES].size = table->semaphore_bucket_count * sizeof *table->buckets;
    table->annexes[ANNEX_WAIT_NOTES].size = WAIT_NOTES_ANNEX_SIZE;
    for (enum annex annex = 0; annex < ANNEX_CLUSTER; annex++)
        table->annexes[annex].dense_size = table->annexes[annex].size;
    regions_lay_out_cluster(table, NULL);

    table->header = place(table, base, sizeof *table->header);
    table->slots = place(table, base, slots * sizeof *table->slots);
    table->xid_cells = place(table, base, slots * sizeof *table->xid_cells);
    table->completions = place(table, base, COMPLETION_RING_SIZE * sizeof *table->completions);
    table->extensions = place(table, base, geometry->relext_slots * table->extension_size);
    records->owners = place(table, base, records->count * sizeof *records->owners);
    names->owners = place(table, base, names->count * sizeof *names->owners);
    table->buckets = place(table, base, table->bucket_count * sizeof *table->buckets);
    table->dense_size = table->size;

    table->reports = place(table, base, (size_t)slots * REPORT_SIZE);
    table->records = place(table, base, (size_t)records->count * CHUNK_SIZE);
    table->names = place(table, base, (size_t)names->count * CHUNK_SIZE);
    records->base = (char *)table->records;
    names->base = (char *)table->names;
}

size_t regions_windows_size(const struct table *table)
{
    return window_size(&table->windows[WINDOW_HISTORY]) +
           window_size(&table->windows[WINDOW_INNER]);
}

void regions_place_windows(struct table *table, char *start)
{
    table->windows[WINDOW_HISTORY].base = start;
    table->windows[WINDOW_INNER].base = start + window_size(&table->windows[WINDOW_HISTORY]);
}

size_t regions_annexes_size(const struct table *table, enum annex end)
{
    size_t size = 0;

    for (enum annex annex = 0; annex < end; annex++)
        size += table->annexes[annex].size;
    return size;
}

size_t regions_file_size(const struct table *table)
{
    return table->size + regions_windows_size(table) + regions_annexes_size(table, ANNEX_COUNT);
}

void regions_place_annexes(struct table *table, char *start)
{
    for (enum annex annex = 0; annex < ANNEX_CLUSTER; annex++) {
        table->annexes[annex].base = start;
        start += table->annexes[annex].size;
    }
}
