#include "client/pool/compact.h"

#include "client/pool/hold.h"
#include "client/pool/permit.h"
#include "shm/lock/move.h"

enum {
    MOST_NAME_CELLS = (NAME_MAX_BYTES + NAME_CELL_BYTES - 1) / NAME_CELL_BYTES
};

/*
 * Marks the free entries from a group on as vacated, and takes them off the free list, which then
 * has only entries that stay. Cached ones are evicted first. Says whether any is still in use.
 */
static bool set_aside_entries(hf_session *s, uint32_t first_group)
{
    struct entry_pool *pool = &s->pool;
    struct entry **link = &pool->free;
    bool is_in_use = false;

    for (uint32_t group = first_group; group < pool->active; group++) {
        struct entry *entries = pool->groups[group].entries;

        for (struct entry *entry = entries; entry < entries + CHUNK_RECORDS; entry++) {
            if (unlikely(entry->hold.flags & ENTRY_CACHED))
                pool_evict(s, entry);
            if (likely(entry->hold.flags == 0))
                entry->hold.flags = ENTRY_VACATED;
            else
                is_in_use = true;
        }
    }
    for (struct entry *entry = pool->free; entry != NULL; entry = entry->next) {
        if (entry->hold.flags == 0) {
            *link = entry;
            link = &entry->next;
        }
    }
    *link = NULL;
    return is_in_use;
}

/* Moves an entry that is held or in limbo, and its record, into the first so many groups. */
static bool move_entry(hf_session *s, struct entry *entry, uint32_t groups)
{
    struct entry_pool *pool = &s->pool;
    struct entry *copy;
    uint32_t record;

    if (pool->free == NULL)
        pool_evict_cached(s, groups, CHUNK_RECORDS);
    copy = pool->free;
    if (copy == NULL || !(entry_is_permit(entry) ? semaphore_move_record : move_record)(
                            &s->agent, entry->record, copy->record))
        return false;
    pool->free = copy->next;
    record = copy->record;
    *copy = *entry;
    copy->record = record;
    if (entry->hold.set != NULL || (entry->hold.flags & ENTRY_LIMBO))
        list_replace(&entry->hold.link, &copy->hold.link);
    if (entry->hold.flags & ENTRY_HELD)
        cache_replace(cache_chain(&s->cache, key_place(&s->table, entry_key(entry))), entry, copy);
    entry->hold = (struct hold){.flags = ENTRY_VACATED};
    entry->extras = 0;
    entry->moved_to = copy;
    return true;
}

/* Vacates groups from the last one down to keep. Returns how many must stay. */
static uint32_t move_entries(hf_session *s, uint32_t keep)
{
    struct entry_pool *pool = &s->pool;
    uint32_t end = pool->active * CHUNK_RECORDS;
    bool moved_extras = false;

    for (; end > keep * CHUNK_RECORDS; end--) {
        struct entry *entry =
            &pool->groups[(end - 1) / CHUNK_RECORDS].entries[(end - 1) % CHUNK_RECORDS];

        moved_extras |= entry->extras > 0;
        if (entry->hold.flags != ENTRY_VACATED && !move_entry(s, entry, keep))
            break;
    }
    if (moved_extras)
        holds_follow_moves(s);
    return (end + CHUNK_RECORDS - 1) / CHUNK_RECORDS;
}

bool compact_entries(hf_session *s, uint32_t keep)
{
    struct entry_pool *pool = &s->pool;
    uint32_t staying = set_aside_entries(s, keep) ? move_entries(s, keep) : keep;

    for (uint32_t i = keep * CHUNK_RECORDS; i < staying * CHUNK_RECORDS; i++) {
        struct entry *entry = &pool->groups[i / CHUNK_RECORDS].entries[i % CHUNK_RECORDS];

        if (entry->hold.flags == ENTRY_VACATED)
            pool_offer(pool, entry);
    }
    pool_truncate(s, staying);
    return staying == keep;
}

/* The free cells of the chunks that are to go, linked through the table as the others are. */
struct aside {
    uint32_t first_cell; /* of those chunks */
    uint32_t head, count;
};

static void set_aside_cell(hf_session *s, struct aside *aside, uint32_t cell)
{
    SET(s->table.names[cell].next, aside->head);
    aside->head = cell;
    aside->count++;
}

/* The cell after one of the session's own. If it is not that, the table has been overwritten. */
static bool step_to_next_cell(hf_session *s, uint32_t *cell)
{
    if (chunk_owner(&s->table.name_pool, *cell / CHUNK_NAME_CELLS) != s->agent.index) {
        table_retire(&s->table, RETIRED_BAD_INDEX);
        return false;
    }
    *cell = GET(s->table.names[*cell].next);
    return true;
}

/* Takes a list of cells, and makes each free or sets it aside. */
static bool sort_cells(hf_session *s, struct aside *aside, uint32_t head, uint32_t count)
{
    for (uint32_t cell = head, next = head; count > 0; count--, cell = next) {
        if (!step_to_next_cell(s, &next))
            return false;
        if (cell < aside->first_cell)
            names_offer(s, cell);
        else
            set_aside_cell(s, aside, cell);
    }
    return true;
}

static bool move_entry_name(hf_session *s, const struct entry *entry, struct aside *aside)
{
    uint32_t cell = GET(entry_record(s, entry)->name);
    uint32_t cells[MOST_NAME_CELLS];
    uint32_t count = 0;

    for (uint32_t left = name_cell_count((uint32_t)entry->tag); left > 0; left--) {
        count += cell >= aside->first_cell;
        if (!step_to_next_cell(s, &cell))
            return false;
    }
    if (count == 0 || count > s->names.free_count)
        return count == 0;
    cell = s->names.free;
    for (uint32_t i = 0; i < count; i++) {
        cells[i] = cell;
        cell = GET(s->table.names[cell].next);
    }
    if (!(entry_is_permit(entry) ? semaphore_move_name : move_name)(&s->agent, entry->record,
                                                                    aside->first_cell, cells))
        return false;
    s->names.free = cell;
    s->names.free_count -= count;
    for (uint32_t i = 0; i < count; i++)
        set_aside_cell(s, aside, cells[i]);
    return true;
}

bool compact_names(hf_session *s, uint32_t keep)
{
    struct names *names = &s->names;
    struct aside aside = {.first_cell = names->chunks[keep] * CHUNK_NAME_CELLS};
    uint32_t leaving = (names->chunk_count - keep) * CHUNK_NAME_CELLS;
    uint32_t free_count = names->free_count;

    names->free_count = 0;
    if (!sort_cells(s, &aside, names->free, free_count))
        return false;
    for (uint32_t i = 0; aside.count < leaving && i < s->pool.active * CHUNK_RECORDS; i++) {
        const struct entry *entry = &s->pool.groups[i / CHUNK_RECORDS].entries[i % CHUNK_RECORDS];

        if (entry->hold.flags != 0 && entry_is_named(entry) && !move_entry_name(s, entry, &aside))
            break;
    }
    if (aside.count < leaving) {
        sort_cells(s, &(struct aside){.first_cell = UINT32_MAX}, aside.head, aside.count);
        return false;
    }
    names_truncate(s, keep);
    return true;
}
