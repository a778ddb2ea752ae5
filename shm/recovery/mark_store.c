#include "shm/recovery/mark_store.h"

#include "shm/core/chunk.h"
#include "shm/lock/bucket.h"
#include "shm/lock/lock.h"
#include "shm/recovery/free_map.h"

#include <stdlib.h>
#include <string.h>

enum {
    CLEARED_SHARE = 4, /* a collection is due once one mark in this many has been cleared */
};

struct keeper {
    const struct agent *agent;
    struct free_map records, cells;
    uint32_t mark_count; /* with those that were cleared and are not yet collected */
    bool is_requested;

    /* The collection that is under way. */
    struct free_map *walked; /* records and then cells, or NULL if there is none */
    uint32_t cursor;         /* the last chunk that it has finished */
    struct chunk_run run;
    uint32_t expected_marks; /* header.marks, if no mark has been cleared since it began */
    bool missed_clearing;
};

/* Returns how many cells the name has. A record keeps its key and name after it is cleared. */
static uint32_t set_name_free(struct keeper *keeper, const struct record *record, bool is_free)
{
    uint32_t count = name_cell_count(key_name_length(record_key(record)));
    uint32_t cell = GET(record->name);

    for (uint32_t n = 0; n < count && free_map_covers(&keeper->cells, cell); n++) {
        free_map_set(&keeper->cells, cell, is_free);
        cell = GET(keeper->agent->table->names[cell].next);
    }
    return count;
}

static uint32_t next_chunk(const struct keeper *keeper, const struct free_map *map, uint32_t after)
{
    return chunk_next_owned(keeper->agent->table, map->pool, KEEPER_SLOT, after);
}

static void survey(struct keeper *keeper)
{
    const struct table *table = keeper->agent->table;

    for (uint32_t chunk = 0; (chunk = next_chunk(keeper, &keeper->cells, chunk)) != 0;)
        free_map_set_chunk(&keeper->cells, chunk, pool_owner(&table->name_pool, chunk) != 0);
    for (uint32_t chunk = 0; (chunk = next_chunk(keeper, &keeper->records, chunk)) != 0;) {
        if (pool_owner(&table->record_pool, chunk) == 0)
            continue;
        for (uint32_t index = chunk * CHUNK_RECORDS; index < (chunk + 1) * CHUNK_RECORDS; index++) {
            if (record_is_free(&table->records[index])) {
                free_map_set(&keeper->records, index, true);
            } else {
                set_name_free(keeper, &table->records[index], false);
                keeper->mark_count++;
            }
        }
    }
    SET(table->header->marks, keeper->mark_count);
}

struct keeper *keeper_new(const struct agent *agent)
{
    struct keeper *keeper = calloc(1, sizeof *keeper);

    if (keeper == NULL ||
        !free_map_init(&keeper->records, &agent->table->record_pool, CHUNK_RECORDS) ||
        !free_map_init(&keeper->cells, &agent->table->name_pool, CHUNK_NAME_CELLS)) {
        keeper_free(keeper);
        return NULL;
    }
    keeper->agent = agent;
    survey(keeper);
    /* An earlier daemon may have left empty chunks, or a mark half linked. */
    keeper->is_requested = true;
    return keeper;
}

void keeper_free(struct keeper *keeper)
{
    if (keeper == NULL)
        return;
    free_map_deinit(&keeper->records);
    free_map_deinit(&keeper->cells);
    free(keeper);
}

uint32_t keeper_prepare(struct keeper *keeper, const struct record *model)
{
    const struct table *table = keeper->agent->table;
    struct key key = record_key(model);
    size_t length = key_name_length(key);
    unsigned char name[NAME_MAX_BYTES];
    struct record *record;
    _Atomic uint32_t *link;
    uint32_t index;

    if (!free_map_reserve(&keeper->records, table, 1) ||
        !free_map_reserve(&keeper->cells, table, name_cell_count(length)))
        return 0;
    index = free_map_take(&keeper->records);
    record = table_record(table, index);
    if (record == NULL || !name_read(table, GET(model->name), name, length)) {
        table_retire(table, RETIRED_BAD_INDEX);
        return 0;
    }
    record_fill(record, key, MODE_MARK);
    record_stamp(record);
    link = &record->name;
    for (size_t done = 0; done < length; done += NAME_CELL_BYTES) {
        uint32_t cell = free_map_take(&keeper->cells);

        memcpy(table->names[cell].bytes, name + done, name_piece(length - done));
        SET(*link, cell);
        link = &table->names[cell].next;
    }
    SET(*link, 0);
    keeper->mark_count++;
    keeper->expected_marks++;
    atomic_fetch_add(&table->header->marks, 1);
    return index;
}

void keeper_note_clearing(struct keeper *keeper)
{
    uint32_t left = GET(keeper->agent->table->header->marks);

    if (keeper->walked != NULL)
        keeper->missed_clearing = true;
    else if (keeper->mark_count <= CHUNK_RECORDS ||
             left <= keeper->mark_count - keeper->mark_count / CLEARED_SHARE)
        keeper->is_requested = true;
}

void keeper_request_collection(struct keeper *keeper)
{
    keeper->is_requested = true;
}

bool keeper_is_collecting(const struct keeper *keeper)
{
    return keeper->is_requested || keeper->walked != NULL;
}

static void collect_record(struct keeper *keeper, uint32_t index, struct slice *slice)
{
    const struct table *table = keeper->agent->table;
    const struct record *record = &table->records[index];
    struct latch latch;

    /* Whoever was linking or clearing it may have died. A busy latch leaves it for next time. */
    if (GET(record->state) == RECORD_CANCELED &&
        bucket_enter_by(&latch, keeper->agent, key_bucket(table, record_key(record)), 0)) {
        lock_release_locked(&latch, index);
        bucket_leave(&latch);
    }
    slice->work += WORK_READ_RECORD;
    if (record_is_free(record)) {
        slice->work += (uint64_t)set_name_free(keeper, record, true) * WORK_NAME_CELL;
        free_map_set(&keeper->records, index, true);
        keeper->mark_count -= keeper->mark_count > 0;
    }
}

static void collect_chunk(struct keeper *keeper, uint32_t chunk, struct slice *slice)
{
    struct free_map *map = keeper->walked;
    bool is_ready = pool_owner(map->pool, chunk) != 0;

    if (is_ready && map == &keeper->records)
        for (uint32_t index = chunk * CHUNK_RECORDS; index < (chunk + 1) * CHUNK_RECORDS; index++)
            if (!free_map_is_free(map, index))
                collect_record(keeper, index, slice);
    slice->work += WORK_READ_RECORD;
    if (!is_ready || free_map_chunk_is_free(map, chunk)) {
        free_map_set_chunk(map, chunk, false);
        chunk_run_add(&keeper->run, keeper->agent->table, map->pool, chunk, slice);
    }
}

/*
 * header.marks is too high if a session died between clearing a mark and counting that. It can be
 * corrected only if nothing was cleared meanwhile, since that may have been behind the cursor.
 */
static void end_collection(struct keeper *keeper)
{
    atomic_compare_exchange_strong(&keeper->agent->table->header->marks, &keeper->expected_marks,
                                   keeper->mark_count);
    keeper->walked = NULL;
    if (keeper->missed_clearing)
        keeper_note_clearing(keeper);
}

void keeper_collect(struct keeper *keeper, struct slice *slice)
{
    const struct table *table = keeper->agent->table;

    if (keeper->walked == NULL && keeper->is_requested) {
        keeper->is_requested = keeper->missed_clearing = false;
        keeper->expected_marks = GET(table->header->marks);
        keeper->walked = &keeper->records;
    }
    while (keeper->walked != NULL && !slice_is_over(slice)) {
        keeper->cursor = next_chunk(keeper, keeper->walked, keeper->cursor);
        if (keeper->cursor != 0) {
            collect_chunk(keeper, keeper->cursor, slice);
            continue;
        }
        chunk_run_release(&keeper->run, table, keeper->walked->pool, slice);
        keeper->walked->claim = (struct claim){.slot = KEEPER_SLOT};
        if (keeper->walked == &keeper->records)
            keeper->walked = &keeper->cells;
        else
            end_collection(keeper);
    }
}
