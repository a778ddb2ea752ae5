#include "shm/verify/rules.h"

#include "shm/lock/extension.h"
#include "shm/lock/latch.h"
#include "shm/xid/horizon.h"

static bool is_occupied(const struct table *table, uint32_t slot)
{
    return slot < table->slot_count && GET(table->slots[slot].state) != SLOT_FREE;
}

const char *header_problem(const struct table *table, uint32_t index)
{
    const struct table_header *header = table->header;
    uint32_t used = GET(header->slots_used);

    (void)index;
    if (!table_header_is_intact(table))
        return "its checksum is wrong";
    if (table_is_retired(table))
        return "the table is retired";
    if (used < FIRST_CLIENT_SLOT || used > table->slot_count)
        return "its count of slots is out of range";
    if (GET(header->tunables.max_overtakes) > MAX_OVERTAKES_LIMIT ||
        GET(header->tunables.fast_path) > 1)
        return "a setting is out of range";
    return NULL;
}

const char *slot_problem(const struct table *table, uint32_t index)
{
    const struct slot *slot = &table->slots[index];
    uint32_t state = GET(slot->state);
    uint64_t session = GET(slot->session);
    uint64_t active_id = GET(slot->active_id);
    uint32_t request = GET(slot->wait_record);

    if (state == SLOT_FREE)
        return active_id != 0 ? "it is free, but has an active id" : NULL;
    if (state > SLOT_DEAD)
        return "it is in no known state";
    if (index < FIRST_DAEMON_SLOT || index >= table_slots_used(table))
        return "it is occupied, but outside the slots in use";
    if (session == 0 || session > GET(table->header->last_session))
        return "its session id was never given out";
    if (active_id != 0 && (active_id != session || state == SLOT_DEAD))
        return "its active id is not that of a live session";
    if (GET(slot->bucket) >= table_bucket_limit(table) || GET(slot->suspect) >= table->slot_count ||
        GET(slot->extension) > table->geometry.relext_slots)
        return "a note for its reaper is out of range";
    if (GET(slot->tied_session) == session && (GET(slot->tie) & TIE_SLOT) >= table->slot_count)
        return "its parent's slot is out of range";
    if (state == SLOT_LIVE && request != 0 &&
        chunk_owner(&table->record_pool, request / CHUNK_RECORDS) != index)
        return "it waits with a record that is not its own";
    return NULL;
}

const char *slot_ids_problem(const struct table *table, uint32_t index)
{
    const struct slot *slot = &table->slots[index];
    uint64_t cell = GET(table->xid_cells[index]);
    uint64_t id = cell >> CELL_SHIFT;
    uint64_t next = xid_next(table);

    if (!is_occupied(table, index) &&
        (cell | GET(slot->xmin) | GET(slot->family) | GET(slot->pins[0]) | GET(slot->pins[1])) != 0)
        return "it is free, but holds back the horizon";
    if (id >= next + (cell & CELL_CANDIDATE) || GET(slot->family) >= next || GET(slot->xmin) > next)
        return "it has a transaction id that was never given out";
    if (cell != 0 && !(cell & CELL_CANDIDATE) && id < GET(table->header->xids.horizon))
        return "its transaction is running below the horizon";
    if (GET(table->header->xids.next) == next &&
        (GET(slot->pins[WINDOW_HISTORY]) > next + 1 ||
         GET(slot->pins[WINDOW_INNER]) > GET(table->header->xids.inner_count) + 1))
        return "its pin is beyond the end of the window";
    return NULL;
}

const char *ids_problem(const struct table *table, uint32_t index)
{
    const struct xid_header *xids = &table->header->xids;
    const struct window *inner = window_of(table, WINDOW_INNER);
    uint64_t next = GET(xids->next);
    uint32_t trimmer = GET(xids->trimmer);

    (void)index;
    if (trimmer != 0 && !is_occupied(table, trimmer))
        return "a free slot is trimming the history";
    if (next & XID_FROZEN)
        return NULL;
    if (next == 0 || next > GET(xids->reserved) || GET(xids->reserved) > XID_LIMIT)
        return "the counter is outside the reserved range";
    if (GET(xids->horizon) > next)
        return "the horizon is ahead of the counter";
    if (GET(window_of(table, WINDOW_HISTORY)->floor) > GET(xids->horizon))
        return "the history has dropped ids above the horizon";
    if (GET(inner->floor) > GET(xids->inner_count) || GET(xids->inner_count) > GET(inner->backed))
        return "the log of inner ids ends outside its window";
    return NULL;
}

const char *window_problem(const struct table *table, uint32_t kind)
{
    const struct window_view *view = &table->windows[kind];
    const struct window *window = window_of(table, (enum window_kind)kind);
    uint64_t zeroed = GET(window->zeroed);
    uint64_t backed = GET(window->backed);

    if (GET(table->header->xids.next) & XID_FROZEN)
        return NULL;
    if (zeroed > GET(window->floor))
        return "it is emptied above its floor";
    if (backed - zeroed > view->capacity || (zeroed | backed) % view->step != 0)
        return "its backed range is impossible";
    return NULL;
}

static bool has_noted_extension(const struct table *table, uint32_t slot, uint32_t index)
{
    return is_occupied(table, slot) && GET(table->slots[slot].extension) == index + 1;
}

const char *extension_problem(const struct table *table, uint32_t index)
{
    const struct extension *extension = extension_at(table, index);
    uint32_t owner = extension_owner(table, index);

    if (owner != 0 && !has_noted_extension(table, owner, index))
        return "its owner knows nothing of it";
    if ((GET(extension->word) >> 16 & 0xffff) >= table->slot_count)
        return "its successor is out of range";
    for (uint32_t at = 0; at * 64 < table->slot_count; at++)
        for (uint64_t bits = GET(extension->waiters[at]); bits != 0; bits &= bits - 1)
            if (!has_noted_extension(table, at * 64 + (uint32_t)__builtin_ctzll(bits), index))
                return "a waiter knows nothing of it";
    return NULL;
}

static const char *chunk_problem(const struct table *table, const struct chunk_pool *pool,
                                 uint32_t chunk)
{
    uint32_t entry = GET(pool->owners[chunk]);
    uint32_t owner = entry & ~CHUNK_READY;

    if (entry == 0 || (entry & ~CHUNK_AGED) == CHUNK_WARM)
        return NULL;
    if (owner != MARK_STORE_SLOT && !is_occupied(table, owner))
        return "it belongs to no session";
    /* A thread of the daemon owns a chunk while it gives the memory back. */
    if (owner >= FIRST_DAEMON_SLOT && owner < FIRST_CLIENT_SLOT && !(entry & CHUNK_READY))
        return NULL;
    if (chunk < pool->first_shared)
        return owner != chunk ? "it is reserved for another slot" : NULL;
    if ((chunk >= pool->first_kept) != (owner == MARK_STORE_SLOT))
        return "it is in the wrong part of the pool for its owner";
    return GET(table->slots[owner].has_chunks) ? NULL : "its owner knows nothing of it";
}

const char *record_chunk_problem(const struct table *table, uint32_t chunk)
{
    return chunk_problem(table, &table->record_pool, chunk);
}

const char *name_chunk_problem(const struct table *table, uint32_t chunk)
{
    return chunk_problem(table, &table->name_pool, chunk);
}

const char *word_problem(const struct table *table, uint32_t bucket)
{
    uint64_t word = ACQUIRE(*table_bucket(table, bucket)); /* pairs with try_take, for the note */
    uint32_t owner = word & BUCKET_OWNER;

    if (owner != 0 && !(is_occupied(table, owner) && GET(table->slots[owner].bucket) == bucket))
        return "the owner of its latch knows nothing of it";
    if (word & (owner != 0 ? BUCKET_SOLO : BUCKET_SLEEPERS | BUCKET_RECHECK))
        return "its flags contradict its latch";
    if (bucket_head(word) == 0)
        return word & BUCKET_SOLO ? "it is empty, but has the solo bit" : NULL;
    return table_record(table, bucket_head(word)) == NULL ? "its head leads nowhere" : NULL;
}

const char *idle_record_problem(const struct table *table, uint32_t index)
{
    uint32_t owner = chunk_owner(&table->record_pool, index / CHUNK_RECORDS);
    const struct record *record = &table->records[index];

    if (owner == 0)
        return NULL;
    if (GET(record->slot) != owner || GET(record->state) > RECORD_CANCELED)
        return "it has the wrong slot, or is in no known state";
    if (GET(record->state) == RECORD_FREE &&
        ((GET(record->chain) | GET(record->next) | GET(record->first_waiter)) != 0 ||
         GET(record->prev) != index))
        return "it is free, but has links";
    return NULL;
}
