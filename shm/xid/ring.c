#include "shm/xid/ring.h"

/* The id at or below top that has the entry's low bits. */
static uint64_t entry_id(uint64_t entry, uint64_t top)
{
    return top - (uint32_t)((uint32_t)top - (uint32_t)entry);
}

/*
 * Several sessions may do each of these steps, and some long after the others. The caller's pin
 * keeps the id's low 32 bits from being given out again meanwhile.
 */
static void complete(const struct table *table, uint64_t head, uint64_t entry)
{
    enum outcome outcome = (enum outcome)(entry >> RING_OUTCOME_SHIFT & 3);
    uint32_t slot = ring_entry_slot(entry);
    uint64_t id = entry_id(entry, xid_next(table));

    if (outcome != OUTCOME_NONE)
        history_set(table, id, outcome);
    if (slot != 0 && slot < table->slot_count) {
        uint64_t cell = id << CELL_SHIFT | (entry >> RING_INNER_SHIFT & 1 ? CELL_HAS_INNER : 0);

        /* Whoever sees the cell empty sees the entry. Pairs with the fence in xid_cut. */
        atomic_compare_exchange_strong(&table->xid_cells[slot], &cell, 0);
    }
    atomic_compare_exchange_strong(&table->header->xids.completed, &head, head + 1);
}

/* Returns the head, once the entry there is an old one, and that entry. */
static uint64_t open_head(const struct table *table, uint64_t *entry)
{
    _Atomic uint64_t *completed = &table->header->xids.completed;

    for (;;) {
        uint64_t head = atomic_load(completed);

        *entry = atomic_load(ring_entry_at(table, head));
        /* The lap has few bits: it is only to be trusted while the head stands. */
        if (atomic_load(completed) != head)
            continue;
        if (!ring_entry_is_for(*entry, head))
            return head;
        complete(table, head, *entry);
    }
}

/* One completion is enough: all that had finished at the call is then behind the result. */
uint64_t xid_catch_up(const struct table *table)
{
    _Atomic uint64_t *completed = &table->header->xids.completed;
    uint64_t head = atomic_load(completed);
    uint64_t entry = atomic_load(ring_entry_at(table, head));

    if (!ring_entry_is_for(entry, head) && atomic_load(completed) == head)
        return head;
    if (atomic_load(completed) == head)
        complete(table, head, entry);
    return atomic_load(completed);
}

/* If place is not NULL, it has 1 + the entry's position by the time that anyone sees the entry. */
static void publish(const struct table *table, uint64_t entry, _Atomic uint64_t *place)
{
    for (;;) {
        uint64_t old;
        uint64_t head = open_head(table, &old);
        /* No two entries may be equal, or a late CAS could succeed. One without an id is salted. */
        uint64_t mine =
            (entry != 0 ? entry : (uint32_t)(head / COMPLETION_RING_SIZE)) | ring_lap_bits(head);

        if (place != NULL)
            SET(*place, head + 1);
        if (atomic_compare_exchange_strong(ring_entry_at(table, head), &old, mine)) {
            complete(table, head, mine);
            return;
        }
    }
}

void xid_finish(const struct table *table, uint32_t slot, enum outcome outcome)
{
    uint64_t cell = GET(table->xid_cells[slot]);

    publish(table,
            (uint32_t)(cell >> CELL_SHIFT) | (uint64_t)slot << RING_SLOT_SHIFT |
                (uint64_t)outcome << RING_OUTCOME_SHIFT |
                (uint64_t)((cell & CELL_HAS_INNER) != 0) << RING_INNER_SHIFT,
            NULL);
}

void xid_abort_inner(const struct table *table, uint64_t id, uint64_t position)
{
    publish(table, (uint32_t)id | (uint64_t)OUTCOME_ABORTED << RING_OUTCOME_SHIFT,
            &inner_at(table, position)->aborted_at);
}

void xid_disturb(const struct table *table)
{
    publish(table, 0, NULL);
}
