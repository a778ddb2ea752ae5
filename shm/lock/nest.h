/*
 * The ties between nested sessions and their parents. What a tie means for locks is in conflict.h
 * and ancestor.h.
 *
 * A tie is kept in the child's slot, and is stamped with the child's session id, because a daemon
 * of release 0.1 leaves it there for the slot's next session. Only the daemon's thread that admits
 * sessions and frees slots writes ties. Anyone may read them, with no latch.
 *
 * A session is tied before it can run, and is only ever passed from a parent whose slot is about to
 * be freed to that one's parent. So the answer of nest_works_for does not change until one of the
 * two sessions has ended and holds nothing.
 */
#ifndef SHM_LOCK_NEST_H
#define SHM_LOCK_NEST_H

#include "shm/core/table.h"

enum {
    NEST_DEPTH_MAX = 32 /* the most ancestors that a session can have */
};

struct ancestor {
    uint64_t session;
    uint32_t slot;    /* below table.slot_count */
    bool is_detached; /* some link on the way up to it is */
};

/* A session's ancestors, its parent first. Those that it is detached from come last. */
struct ancestry {
    uint32_t count;
    struct ancestor ancestors[NEST_DEPTH_MAX];
};

/* Whether a slot's session has a parent, detached or not. For most, this is one load. */
static inline bool nest_is_tied(const struct table *table, uint32_t index)
{
    const struct slot *slot;

    if (index >= table->slot_count)
        return false;
    slot = &table->slots[index];
    return GET(slot->tie) != 0 && GET(slot->tied_session) == GET(slot->session);
}

/* Whether a slot's session has a parent that counts as waiting for it. */
static inline bool nest_is_awaited(const struct table *table, uint32_t index)
{
    return nest_is_tied(table, index) && !(GET(table->slots[index].tie) & TIE_DETACHED);
}

/* Whether a slot's session has ever been given a child. */
static inline bool nest_has_children(const struct slot *slot)
{
    return GET(slot->has_children) == GET(slot->session);
}

/* Reads a session's ancestors. One that has ended is among them until its slot is freed. */
void nest_ancestry(const struct table *table, uint32_t slot, struct ancestry *out);

/* Reads a session's parent. False if it has none. */
bool nest_parent(const struct table *table, uint32_t slot, struct ancestor *out);

/* The slow half of nest_works_for. */
bool nest_has_attached_ancestor(const struct table *table, uint32_t slot, uint32_t ancestor);

/*
 * Whether a session descends from another with no detached link between them. It is then exempt
 * from that one's holds, and counts as awaited by it.
 */
static inline bool nest_works_for(const struct table *table, uint32_t slot, uint32_t ancestor)
{
    return nest_is_tied(table, slot) && nest_has_attached_ancestor(table, slot, ancestor);
}

/* Whether a slot's session has left, or has died and is not kept by hf_keep_fd. Asks the kernel. */
bool nest_has_ended(const struct agent *agent, uint32_t slot, uint64_t session);

enum nest_result {
    NEST_OK,
    NEST_PARENT_ENDED, /* or there never was such a session */
    NEST_TOO_DEEP,     /* it has NEST_DEPTH_MAX ancestors already */
};

/*
 * For the daemon, before slot_admit: finds the slot of a session that can be given a child. One
 * that has died will do for as long as hf_keep_fd keeps it.
 */
enum nest_result nest_find_parent(const struct agent *agent, uint64_t session, uint32_t *slot);

/* For the daemon, after slot_admit and before it answers. No slot may be freed since the above. */
void nest_tie(const struct table *table, uint32_t child, uint32_t parent, bool is_detached);

/*
 * For the reaper, just before slot_free: passes the session's children to its parent. It may be cut
 * short and repeated. It reads the other slots only if the session has had a child.
 */
void nest_pass_children(const struct table *table, uint32_t index);

#endif
