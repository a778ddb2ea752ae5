#include "shm/keeper.h"

#include "shm/bucket.h"
#include "shm/chunk.h"
#include "shm/lock.h"

#include <stdlib.h>
#include <string.h>

enum {
    GROWTH_CHUNKS = 4
};

static uint32_t next_chunk(const struct table *table, const struct pool *pool, uint32_t after)
{
    return chunk_next_owned(table, pool, KEEPER_SLOT, after);
}

static void offer_record(struct keeper *keeper, const struct table *table, uint32_t index)
{
    SET(table->records[index].name, keeper->free_record);
    keeper->free_record = index;
}

static void offer_cell(struct keeper *keeper, const struct table *table, uint32_t cell)
{
    SET(table->names[cell].next, keeper->free_cell);
    keeper->free_cell = cell;
    keeper->free_cell_count++;
}

/* A cell's place in a bitmap of all that the keeper could own, or -1 if it is not the keeper's. */
static int64_t cell_bit(const struct table *table, uint32_t cell)
{
    uint32_t chunk = cell / CHUNK_NAME_CELLS;

    if (pool_owner(&table->name_pool, chunk) != KEEPER_SLOT)
        return -1;
    if (chunk < table->name_pool.first_kept)
        return cell % CHUNK_NAME_CELLS;
    return cell - (int64_t)(table->name_pool.first_kept - 1) * CHUNK_NAME_CELLS;
}

static void note_name(const struct table *table, const struct record *record, uint8_t *used)
{
    uint32_t cell = GET(record->name);

    for (uint32_t left = name_cell_count(key_name_length(record_key(record))); left > 0; left--) {
        int64_t bit = cell_bit(table, cell);

        if (bit < 0)
            return;
        used[bit / 8] |= (uint8_t)(1U << bit % 8);
        cell = GET(table->names[cell].next);
    }
}

/* Returns how many of the chunk's records are in use. */
static uint32_t collect_records(struct keeper *keeper, const struct agent *agent, uint32_t chunk,
                                uint8_t *used_cells)
{
    const struct table *table = agent->table;
    uint32_t before = keeper->free_record;
    uint32_t used = 0;

    for (uint32_t index = chunk * CHUNK_RECORDS; index < (chunk + 1) * CHUNK_RECORDS; index++) {
        const struct record *record = &table->records[index];
        struct latch latch;

        if (GET(record->state) == RECORD_CANCELED &&
            bucket_enter_by(&latch, agent, key_bucket(table, record_key(record)),
                            brief_deadline())) {
            lock_release_locked(&latch, index);
            bucket_leave(&latch);
        }
        if (record_is_free(record)) {
            offer_record(keeper, table, index);
        } else {
            note_name(table, record, used_cells);
            used++;
        }
    }
    if (used == 0)
        keeper->free_record = before;
    return used;
}

/* Says whether any of the chunk's cells is in use. */
static bool collect_cells(struct keeper *keeper, const struct table *table, uint32_t chunk,
                          const uint8_t *used)
{
    struct keeper before = *keeper;

    for (uint32_t cell = chunk * CHUNK_NAME_CELLS; cell < (chunk + 1) * CHUNK_NAME_CELLS; cell++) {
        int64_t bit = cell_bit(table, cell);

        if (bit >= 0 && !(used[bit / 8] >> bit % 8 & 1))
            offer_cell(keeper, table, cell);
    }
    if (keeper->free_cell_count - before.free_cell_count < CHUNK_NAME_CELLS)
        return true;
    *keeper = before;
    return false;
}

void keeper_collect(struct keeper *keeper, const struct agent *agent)
{
    const struct table *table = agent->table;
    const struct pool *records = &table->record_pool;
    const struct pool *names = &table->name_pool;
    uint8_t *used_cells = calloc(names->count - names->first_kept + 1, CHUNK_NAME_CELLS / 8);
    uint32_t marks = 0;

    if (used_cells == NULL)
        return;
    *keeper = (struct keeper){0};
    for (uint32_t chunk = 0; (chunk = next_chunk(table, records, chunk)) != 0;) {
        uint32_t used =
            pool_owner(records, chunk) ? collect_records(keeper, agent, chunk, used_cells) : 0;

        if (used == 0)
            chunks_release(table, records, &chunk, 1);
        marks += used;
    }
    for (uint32_t chunk = 0; (chunk = next_chunk(table, names, chunk)) != 0;)
        if (!pool_owner(names, chunk) || !collect_cells(keeper, table, chunk, used_cells))
            chunks_release(table, names, &chunk, 1);
    SET(table->header->marks, marks);
    free(used_cells);
}

static bool grow(struct keeper *keeper, const struct table *table, const struct pool *pool)
{
    struct claim claim = {.slot = KEEPER_SLOT};
    uint32_t chunks[GROWTH_CHUNKS] = {0};
    int count = chunks_claim(table, pool, &claim, chunks, GROWTH_CHUNKS);

    for (int i = 0; i < count; i++) {
        if (pool == &table->record_pool)
            for (uint32_t n = 0; n < CHUNK_RECORDS; n++)
                offer_record(keeper, table, chunks[i] * CHUNK_RECORDS + n);
        else
            for (uint32_t n = 0; n < CHUNK_NAME_CELLS; n++)
                offer_cell(keeper, table, chunks[i] * CHUNK_NAME_CELLS + n);
    }
    return count > 0;
}

uint32_t keeper_prepare(struct keeper *keeper, const struct agent *agent,
                        const struct record *model)
{
    const struct table *table = agent->table;
    struct key key = record_key(model);
    size_t length = key_name_length(key);
    unsigned char name[NAME_MAX_BYTES];
    struct record *record;
    uint32_t index;

    if (keeper->free_record == 0 && !grow(keeper, table, &table->record_pool))
        return 0;
    while (keeper->free_cell_count < name_cell_count(length))
        if (!grow(keeper, table, &table->name_pool))
            return 0;
    index = keeper->free_record;
    record = table_record(table, index);
    if (record == NULL || !name_read(table, GET(model->name), name, length)) {
        table_retire(table, RETIRED_BAD_INDEX);
        return 0;
    }
    keeper->free_record = GET(record->name);
    record_fill(record, key, MODE_MARK);
    record_stamp(record);
    SET(record->name, keeper->free_cell);
    for (size_t done = 0; done < length; done += NAME_CELL_BYTES) {
        if (cell_bit(table, keeper->free_cell) < 0) {
            table_retire(table, RETIRED_BAD_INDEX);
            return 0;
        }
        memcpy(table->names[keeper->free_cell].bytes, name + done, name_piece(length - done));
        keeper->free_cell = GET(table->names[keeper->free_cell].next);
        keeper->free_cell_count--;
    }
    return index;
}
