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

struct mark_store {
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
static uint32_t set_name_free(struct mark_store *mark_store, const struct record *record,
                              bool is_free)
{
    uint32_t count = name_cell_count(key_name_length(record_key(record)));
    uint32_t cell = GET(record->name);

    for (uint32_t n = 0; n < count && free_map_covers(&mark_store->cells, cell); n++) {
        free_map_set(&mark_store->cells, cell, is_free);
        cell = GET(mark_store->agent->table->names[cell].next);
    }
    return count;
}

static uint32_t next_chunk(const struct mark_store *mark_store, const struct free_map *map,
                           uint32_t after)
{
    return chunk_next_owned(mark_store->agent->table, map->pool, MARK_STORE_SLOT, after);
}

static void survey(struct mark_store *mark_store)
{
    const struct table *table = mark_store->agent->table;

    for (uint32_t chunk = 0; (chunk = next_chunk(mark_store, &mark_store->cells, chunk)) != 0;)
        free_map_set_chunk(&mark_store->cells, chunk, chunk_owner(&table->name_pool, chunk) != 0);
    for (uint32_t chunk = 0; (chunk = next_chunk(mark_store, &mark_store->records, chunk)) != 0;) {
        if (chunk_owner(&table->record_pool, chunk) == 0)
            continue;
        for (uint32_t index = chunk * CHUNK_RECORDS; index < (chunk + 1) * CHUNK_RECORDS; index++) {
            if (record_is_free(&table->records[index])) {
                free_map_set(&mark_store->records, index, true);
            } else {
                set_name_free(mark_store, &table->records[index], false);
                mark_store->mark_count++;
            }
        }
    }
    SET(table->header->marks, mark_store->mark_count);
}

struct mark_store *mark_store_new(const struct agent *agent)
{
    struct mark_store *mark_store = calloc(1, sizeof *mark_store);

    if (mark_store == NULL ||
        !free_map_init(&mark_store->records, &agent->table->record_pool, CHUNK_RECORDS) ||
        !free_map_init(&mark_store->cells, &agent->table->name_pool, CHUNK_NAME_CELLS)) {
        mark_store_free(mark_store);
        return NULL;
    }
    mark_store->agent = agent;
    survey(mark_store);
    /* An earlier daemon may have left empty chunks, or a mark half linked. */
    mark_store->is_requested = true;
    return mark_store;
}

void mark_store_free(struct mark_store *mark_store)
{
    if (mark_store == NULL)
        return;
    free_map_deinit(&mark_store->records);
    free_map_deinit(&mark_store->cells);
    free(mark_store);
}

uint32_t mark_store_prepare(struct mark_store *mark_store, const struct record *model)
{
    const struct table *table = mark_store->agent->table;
    struct key key = record_key(model);
    size_t length = key_name_length(key);
    unsigned char name[NAME_MAX_BYTES];
    struct record *record;
    _Atomic uint32_t *link;
    uint32_t index;

    if (!free_map_reserve(&mark_store->records, table, 1) ||
        !free_map_reserve(&mark_store->cells, table, name_cell_count(length)))
        return 0;
    index = free_map_take(&mark_store->records);
    record = table_record(table, index);
    if (record == NULL || !name_read(table, GET(model->name), name, length)) {
        table_retire(table, RETIRED_BAD_INDEX);
        return 0;
    }
    record_fill(record, key, MODE_MARK);
    record_stamp(record);
    link = &record->name;
    for (size_t done = 0; done < length; done += NAME_CELL_BYTES) {
        uint32_t cell = free_map_take(&mark_store->cells);

        memcpy(table->names[cell].bytes, name + done, name_piece(length - done));
        SET(*link, cell);
        link = &table->names[cell].next;
    }
    SET(*link, 0);
    mark_store->mark_count++;
    mark_store->expected_marks++;
    atomic_fetch_add(&table->header->marks, 1);
    return index;
}

void mark_store_note_clearing(struct mark_store *mark_store)
{
    uint32_t left = GET(mark_store->agent->table->header->marks);

    if (mark_store->walked != NULL)
        mark_store->missed_clearing = true;
    else if (mark_store->mark_count <= CHUNK_RECORDS ||
             left <= mark_store->mark_count - mark_store->mark_count / CLEARED_SHARE)
        mark_store->is_requested = true;
}

void mark_store_request_collection(struct mark_store *mark_store)
{
    mark_store->is_requested = true;
}

bool mark_store_is_collecting(const struct mark_store *mark_store)
{
    return mark_store->is_requested || mark_store->walked != NULL;
}

static void collect_record(struct mark_store *mark_store, uint32_t index, struct slice *slice)
{
    const struct table *table = mark_store->agent->table;
    const struct record *record = &table->records[index];
    struct latch latch;

    /* Whoever was linking or clearing it may have died. A busy latch leaves it for next time. */
    if (GET(record->state) == RECORD_CANCELED &&
        bucket_enter_by(&latch, mark_store->agent, key_bucket(table, record_key(record)), 0)) {
        lock_release_locked(&latch, index);
        bucket_leave(&latch);
    }
    slice->work += WORK_READ_RECORD;
    if (record_is_free(record)) {
        slice->work += (uint64_t)set_name_free(mark_store, record, true) * WORK_NAME_CELL;
        free_map_set(&mark_store->records, index, true);
        mark_store->mark_count -= mark_store->mark_count > 0;
    }
}

static void collect_chunk(struct mark_store *mark_store, uint32_t chunk, struct slice *slice)
{
    struct free_map *map = mark_store->walked;
    bool is_ready = chunk_owner(map->pool, chunk) != 0;

    if (is_ready && map == &mark_store->records)
        for (uint32_t index = chunk * CHUNK_RECORDS; index < (chunk + 1) * CHUNK_RECORDS; index++)
            if (!free_map_is_free(map, index))
                collect_record(mark_store, index, slice);
    slice->work += WORK_READ_RECORD;
    if (!is_ready || free_map_chunk_is_free(map, chunk)) {
        free_map_set_chunk(map, chunk, false);
        chunk_run_add(&mark_store->run, mark_store->agent->table, map->pool, chunk, slice);
    }
}

/*
 * header.marks is too high if a session died between clearing a mark and counting that. It can be
 * corrected only if nothing was cleared meanwhile, since that may have been behind the cursor.
 */
static void end_collection(struct mark_store *mark_store)
{
    atomic_compare_exchange_strong(&mark_store->agent->table->header->marks,
                                   &mark_store->expected_marks, mark_store->mark_count);
    mark_store->walked = NULL;
    if (mark_store->missed_clearing)
        mark_store_note_clearing(mark_store);
}

void mark_store_collect(struct mark_store *mark_store, struct slice *slice)
{
    const struct table *table = mark_store->agent->table;

    if (mark_store->walked == NULL && mark_store->is_requested) {
        mark_store->is_requested = mark_store->missed_clearing = false;
        mark_store->expected_marks = GET(table->header->marks);
        mark_store->walked = &mark_store->records;
    }
    while (mark_store->walked != NULL && !slice_is_over(slice)) {
        mark_store->cursor = next_chunk(mark_store, mark_store->walked, mark_store->cursor);
        if (mark_store->cursor != 0) {
            collect_chunk(mark_store, mark_store->cursor, slice);
            continue;
        }
        chunk_run_release(&mark_store->run, table, mark_store->walked->pool, slice);
        mark_store->walked->claim = (struct claim){.slot = MARK_STORE_SLOT};
        if (mark_store->walked == &mark_store->records)
            mark_store->walked = &mark_store->cells;
        else
            end_collection(mark_store);
    }
}
