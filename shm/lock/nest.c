#include "shm/lock/nest.h"

#include "shm/core/liveness.h"
#include "shm/core/slot.h"

static uint64_t tie_to(uint32_t slot, uint64_t session)
{
    return session << TIE_SESSION_SHIFT | slot;
}

/* Reads the tie of the session that another tie names. False if that has lost its slot. */
static bool follow(const struct table *table, uint64_t tie, uint64_t *next)
{
    const struct slot *slot;
    uint64_t session;

    if ((tie & TIE_SLOT) >= table->slot_count)
        return false;
    slot = &table->slots[tie & TIE_SLOT];
    /* These pair with nest_tie and nest_pass_children, and keep the checks below after them. */
    session = ACQUIRE(slot->tied_session);
    *next = ACQUIRE(slot->tie);
    if (session != tie >> TIE_SESSION_SHIFT)
        *next = 0;
    /* If these see the slot freed or reused, its children have their new ties. See slot.c. */
    return ACQUIRE(slot->state) != SLOT_FREE && ACQUIRE(slot->session) == tie >> TIE_SESSION_SHIFT;
}

/* Returns 0, or the tie at which the walk stopped because it led to nobody. */
static uint64_t walk_up(const struct table *table, uint32_t slot, struct ancestry *out)
{
    uint64_t tie = 0;
    uint64_t next;
    bool is_detached = false;

    out->count = 0;
    if (!follow(table, tie_to(slot, GET(table->slots[slot].session)), &tie))
        return 0;
    for (; tie != 0 && out->count < NEST_DEPTH_MAX; tie = next) {
        if (!follow(table, tie, &next))
            return tie;
        is_detached |= (tie & TIE_DETACHED) != 0;
        out->ancestors[out->count++] = (struct ancestor){.session = tie >> TIE_SESSION_SHIFT,
                                                         .slot = (uint32_t)(tie & TIE_SLOT),
                                                         .is_detached = is_detached};
    }
    return 0;
}

/*
 * A walk can lose its way:
 *
 *   1. we read a session's tie to its parent;
 *   2. the reaper passes the session to its grandparent, and frees the parent's slot;
 *   3. we find nobody in that slot.
 *
 * A second walk then finds the new tie. If it stops at the same one, a daemon of release 0.1 has
 * freed the slot, and the line ends there.
 */
void nest_ancestry(const struct table *table, uint32_t slot, struct ancestry *out)
{
    uint64_t last_stop = 0;

    out->count = 0;
    if (!nest_is_tied(table, slot))
        return;
    for (uint64_t stop; (stop = walk_up(table, slot, out)) != 0 && stop != last_stop;)
        last_stop = stop;
}

bool nest_parent(const struct table *table, uint32_t slot, struct ancestor *out)
{
    struct ancestry ancestry;

    nest_ancestry(table, slot, &ancestry);
    if (ancestry.count > 0)
        *out = ancestry.ancestors[0];
    return ancestry.count > 0;
}

bool nest_has_attached_ancestor(const struct table *table, uint32_t slot, uint32_t ancestor)
{
    struct ancestry ancestry;

    nest_ancestry(table, slot, &ancestry);
    for (uint32_t i = 0; i < ancestry.count; i++)
        if (ancestry.ancestors[i].slot == ancestor)
            return !ancestry.ancestors[i].is_detached;
    return false;
}

bool nest_has_ended(const struct agent *agent, uint32_t slot, uint64_t session)
{
    uint32_t state = GET(agent->table->slots[slot].state);

    if (state == SLOT_LIVE && !liveness_is_dead(agent, session))
        return false;
    return state == SLOT_LEFT ||
           liveness_is_locked(agent->liveness.fd, session, LIVENESS_KEEPS) == 0;
}

enum nest_result nest_find_parent(const struct agent *agent, uint64_t session, uint32_t *slot)
{
    uint32_t index = slot_find(agent->table, session);
    struct ancestry ancestry;

    if (index == 0 || nest_has_ended(agent, index, session))
        return NEST_PARENT_ENDED;
    nest_ancestry(agent->table, index, &ancestry);
    if (ancestry.count == NEST_DEPTH_MAX)
        return NEST_TOO_DEEP;
    *slot = index;
    return NEST_OK;
}

void nest_tie(const struct table *table, uint32_t child, uint32_t parent, bool is_detached)
{
    struct slot *slot = &table->slots[child];
    uint64_t session = GET(table->slots[parent].session);

    SET(table->slots[parent].has_children, session);
    /* These pair with follow. A daemon killed before the second leaves a session with no parent. */
    RELEASE(slot->tie, tie_to(parent, session) | (is_detached ? TIE_DETACHED : 0));
    RELEASE(slot->tied_session, GET(slot->session));
}

void nest_pass_children(const struct table *table, uint32_t index)
{
    const struct slot *slot = &table->slots[index];
    uint64_t session = GET(slot->session);
    uint64_t upward = nest_is_tied(table, index) ? GET(slot->tie) : 0;
    uint32_t used = table_slots_used(table);

    if (!nest_has_children(slot))
        return;
    for (uint32_t child = FIRST_CLIENT_SLOT; child < used; child++) {
        uint64_t tie = GET(table->slots[child].tie);

        if ((tie & ~TIE_DETACHED) == tie_to(index, session)) /* the store pairs with follow */
            RELEASE(table->slots[child].tie, upward != 0 ? upward | (tie & TIE_DETACHED) : 0);
    }
}
