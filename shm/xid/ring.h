/*
 * The completion ring, which puts the ends of all transaction ids in one order. An id finishes at
 * the CAS that writes its entry at the ring's head. Whoever finds an entry there completes it, in
 * three steps that may be repeated: store the outcome, clear the session's cell, advance the head.
 * So a session that is stopped or killed after its CAS holds nobody up. The caller must be pinned.
 */
#ifndef SHM_XID_RING_H
#define SHM_XID_RING_H

#include "shm/xid/history.h"

/* A cell is id << CELL_SHIFT with these. */
enum {
    CELL_CANDIDATE = 1, /* the session is racing for the id, and may have lost */
    CELL_HAS_INNER = 2,
    CELL_SHIFT = 2,
};

/* A ring entry: id's low 32 bits | slot << 32 | outcome << 48 | has_inner << 50 | lap << 51. */
enum {
    RING_SLOT_SHIFT = 32,
    RING_OUTCOME_SHIFT = 48,
    RING_INNER_SHIFT = 50,
    RING_LAP_SHIFT = 51,
};

static inline _Atomic uint64_t *ring_entry_at(const struct table *table, uint64_t position)
{
    return &table->completions[position % COMPLETION_RING_SIZE];
}

static inline uint64_t ring_lap_bits(uint64_t position)
{
    return (position / COMPLETION_RING_SIZE + 1) << RING_LAP_SHIFT;
}

/* Whether the entry was written for this position, and not a lap before or after. */
static inline bool ring_entry_is_for(uint64_t entry, uint64_t position)
{
    return entry >> RING_LAP_SHIFT == ring_lap_bits(position) >> RING_LAP_SHIFT;
}

static inline uint32_t ring_entry_slot(uint64_t entry)
{
    return entry >> RING_SLOT_SHIFT & 0xffff;
}

/* Aborts an inner id by itself. */
void xid_abort_inner(const struct table *table, uint64_t id, uint64_t position);

/*
 * Finishes a slot's running id, and with it every inner id that has not aborted. The caller then
 * gives those their outcome, with history_set, and clears slot.family.
 */
void xid_finish(const struct table *table, uint32_t slot, enum outcome outcome);

/* Moves the head of the ring without finishing anything, so that no snapshot is reused. */
void xid_disturb(const struct table *table);

/* Completes the entry at the head if there is one, and returns the head. */
uint64_t xid_catch_up(const struct table *table);

#endif
