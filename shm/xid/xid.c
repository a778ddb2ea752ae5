#include "shm/xid/xid.h"

#include "shm/xid/horizon.h"

/* Whether the counter's value may be given out, with room for its outcome. */
static enum xid_result make_room(const struct agent *agent, uint64_t id)
{
    const struct xid_header *xids = &agent->table->header->xids;

    if (id & XID_FROZEN)
        return XID_JUMPING;
    if (id >= GET(xids->reserved))
        return XID_UNRESERVED;
    return window_reach(agent, WINDOW_HISTORY, id);
}

enum xid_result xid_assign(const struct agent *agent, uint64_t *out)
{
    _Atomic uint64_t *next = &agent->table->header->xids.next;
    _Atomic uint64_t *cell = &agent->table->xid_cells[agent->index];
    uint64_t id = GET(*next);

    for (;;) {
        enum xid_result result = make_room(agent, id);

        if (result != XID_OK)
            return result;
        /* Whoever sees the counter pass the id sees it in the cell. Pairs with xid_next. */
        RELEASE(*cell, id << CELL_SHIFT | CELL_CANDIDATE);
        if (atomic_compare_exchange_strong(next, &id, id + 1))
            break;
        RELEASE(*cell, 0);
    }
    RELEASE(*cell, id << CELL_SHIFT); /* these three keep the cell's past ahead, for xid_cut */
    *out = id;
    return XID_OK;
}

/* Counts the entry at the end of the log if someone has filled it. Says whether it was filled. */
static bool inner_advance(const struct table *table, uint64_t position)
{
    if (position >= ACQUIRE(window_of(table, WINDOW_INNER)->backed) ||
        atomic_load(&inner_at(table, position)->ids) == 0)
        return false;
    atomic_compare_exchange_strong(&table->header->xids.inner_count, &position, position + 1);
    return true;
}

/*
 * The log stays sorted because an id is taken after its position was seen to be the end. An id
 * whose position goes to another is thrown away.
 */
enum xid_result xid_assign_inner(const struct agent *agent, uint64_t *out, uint64_t *out_position)
{
    const struct table *table = agent->table;
    struct xid_header *xids = &table->header->xids;
    _Atomic uint64_t *cell = &table->xid_cells[agent->index];
    uint64_t outermost = GET(*cell) >> CELL_SHIFT;

    /* The CAS on the counter releases both, to snapshots and to the horizon. */
    SET(agent->slot->family, outermost);
    RELEASE(*cell, GET(*cell) | CELL_HAS_INNER);
    for (;;) {
        uint64_t position = atomic_load(&xids->inner_count);
        uint64_t id = atomic_load(&xids->next);
        enum xid_result result = make_room(agent, id);
        uint64_t empty = 0;

        if (result == XID_OK)
            result = window_reach(agent, WINDOW_INNER, position);
        if (result != XID_OK)
            return result;
        /* Making room may have moved the pins past a position that is no longer the end. */
        if (atomic_load(&xids->inner_count) != position || inner_advance(table, position) ||
            !atomic_compare_exchange_strong(&xids->next, &id, id + 1))
            continue;
        if (atomic_compare_exchange_strong(&inner_at(table, position)->ids, &empty,
                                           id << 32 | (uint32_t)(id - outermost))) {
            inner_advance(table, position);
            *out = id;
            *out_position = position;
            return XID_OK;
        }
        history_set(table, id, OUTCOME_ABORTED);
    }
}

static bool is_in_a_cell(const struct table *table, uint64_t id)
{
    uint32_t used = table_slots_used(table);
    bool found = false;

    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < used && !found; slot++)
        found = GET(table->xid_cells[slot]) >> CELL_SHIFT == id;
    atomic_thread_fence(memory_order_acquire); /* pairs with the clearing of a cell */
    return found;
}

enum outcome xid_outcome(const struct table *table, uint64_t id)
{
    const struct xid_header *xids = &table->header->xids;
    enum outcome outcome;
    bool is_inner;

    if (id + table->geometry.xid_history < xid_next(table) &&
        (id < GET(xids->horizon) || id < horizon_compute(table, NULL)))
        return OUTCOME_FORGOTTEN;
    outcome = history_resolve(table, id, &is_inner);
    if (outcome != OUTCOME_NONE || is_inner || is_in_a_cell(table, id))
        return outcome;
    /* It has just finished; or it was skipped, or its session died before learning of it. */
    outcome = history_resolve(table, id, &is_inner);
    if (outcome != OUTCOME_NONE || is_inner)
        return outcome;
    return id < GET(xids->skipped_to) ? OUTCOME_FORGOTTEN : OUTCOME_ABANDONED;
}

/* Gives a dead session's inner ids the outcome of their outermost. */
static void stamp_family(const struct table *table, uint64_t outermost)
{
    enum outcome outcome = history_get(table, outermost);
    uint64_t end;

    inner_advance(table, atomic_load(&table->header->xids.inner_count));
    for (uint64_t at = inner_search(table, outermost, &end); at < end; at++) {
        uint64_t ids = GET(inner_at(table, at)->ids);
        uint64_t id = outermost + (uint32_t)ids;

        if (ids >> 32 == (uint32_t)id && history_get(table, id) == OUTCOME_NONE)
            history_set(table, id, outcome);
    }
}

bool xid_reap(const struct agent *agent, uint32_t index)
{
    const struct table *table = agent->table;
    struct slot *slot = &table->slots[index];
    _Atomic uint64_t *cell = &table->xid_cells[index];

    if ((GET(*cell) | GET(slot->family) | GET(slot->xmin) | GET(slot->pins[WINDOW_HISTORY]) |
         GET(slot->pins[WINDOW_INNER])) == 0)
        return false;
    xid_pin(agent);
    xid_catch_up(table); /* the dead may have finished its id, and not completed the entry */
    if (atomic_load(cell) & CELL_CANDIDATE) {
        /* It never used the id, which may be another's. Snapshots may count it as running. */
        xid_disturb(table);
        atomic_store(cell, 0);
        xid_disturb(table);
    } else if (atomic_load(cell) != 0) {
        xid_finish(table, index, OUTCOME_ABANDONED);
    }
    if (GET(slot->family) != 0)
        stamp_family(table, GET(slot->family));
    RELEASE(slot->family, 0); /* pairs with horizon_compute */
    SET(slot->xmin, 0);
    xid_unpin(slot);
    xid_unpin(agent->slot);
    return true;
}

bool xid_reap_snapshots(const struct agent *agent, uint32_t index)
{
    const struct table *table = agent->table;
    struct slot *slot = &table->slots[index];
    bool held_history =
        (GET(slot->xmin) | GET(slot->pins[WINDOW_HISTORY]) | GET(slot->pins[WINDOW_INNER])) != 0;

    if (xid_of_slot(table, index) != 0) {
        xid_pin(agent);
        xid_catch_up(table); /* the dead may have finished its id, and not completed the entry */
        xid_unpin(agent->slot);
    }
    if (xid_of_slot(table, index) == 0)
        return xid_reap(agent, index);
    SET(slot->xmin, 0);
    xid_unpin(slot);
    return held_history;
}
