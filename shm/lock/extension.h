/*
 * Relation-extension slots: exclusive, chosen by key hash, outside the buckets and the deadlock
 * graph. Waiters set their bit in the slot's bitmap. They take turns at being the successor, which
 * is the waiter that a release wakes. Others may take a free slot ahead of the successor,
 * max_overtakes times at most. Every step can be repeated, so the reaper simply releases and leaves
 * on a dead session's behalf.
 */
#ifndef SHM_LOCK_EXTENSION_H
#define SHM_LOCK_EXTENSION_H

#include "shm/core/key.h"

static inline uint32_t extension_of_key(const struct table *table, struct key key)
{
    return (uint32_t)((key_hash(table->id, key) >> 32) * table->geometry.relext_slots >> 32);
}

static inline struct extension *extension_at(const struct table *table, uint32_t index)
{
    return (struct extension *)(table->extensions + index * table->extension_size);
}

/* The slot of the session that holds it, or 0. Check it against table.slot_count. */
static inline uint32_t extension_owner(const struct table *table, uint32_t index)
{
    return GET(extension_at(table, index)->word) & 0xffff;
}

/*
 * Takes the extension slot if nobody holds or awaits it. Looking first would fetch its cache line
 * from another core twice.
 */
static inline bool extension_take_idle(const struct agent *agent, uint32_t index)
{
    uint64_t idle = 0;

    SET(agent->slot->extension, index + 1);
    /* Acquires from extension_release, and comes after the note. */
    return atomic_compare_exchange_strong(&extension_at(agent->table, index)->word, &idle,
                                          agent->index);
}

/* Takes it if it is free and the successor allows. */
bool extension_try(const struct agent *agent, uint32_t index);

/* Releases it, if the session in slot holds it. */
void extension_release(const struct table *table, uint32_t index, uint32_t slot);

/* Adds or removes a waiter. A waiter sleeps on its own slot, and calls extension_try when woken. */
void extension_join(const struct table *table, uint32_t index, uint32_t slot);
void extension_leave(const struct table *table, uint32_t index, uint32_t slot);

/* Makes sure that the successor is a waiter if there is one, and wakes it if the slot is free. */
void extension_settle(const struct table *table, uint32_t index);

/*
 * While the successor is silent (see late.h), takes it out of the bitmap. Returns from when the
 * successor that remains is silent unless it runs, or NO_DEADLINE.
 */
int64_t extension_skip_late(const struct table *table, uint32_t index, int64_t now_ns);

/* For a waiter, each time it wakes. If it has been skipped, it comes back as the successor. */
void extension_rejoin(const struct table *table, uint32_t index, uint32_t slot);

/* The slot of the waiter whose turn is next, or 0. Check it against table.slot_count. */
uint32_t extension_successor(const struct table *table, uint32_t index);

unsigned extension_waiters(const struct table *table, uint32_t index);

#endif
