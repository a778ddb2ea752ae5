/* The horizon of transaction ids, the memory that it frees, and jumps of the id counter. */
#ifndef SHM_XID_HORIZON_H
#define SHM_XID_HORIZON_H

#include "shm/xid/xid.h"

/*
 * The daemon reserves this many ids at a time in its state file, and then raises xids.reserved.
 * NOTICE_RESERVE_XIDS asks for more when fewer than half are left.
 */
#define XID_RESERVATION (UINT64_C(1) << 40)

/* The outermost id that a slot's session is running, or 0. */
uint64_t xid_of_slot(const struct table *table, uint32_t slot);

/* The slot whose session is running an outermost id, or 0. */
uint32_t slot_of_xid(const struct table *table, uint64_t id);

/* Every id below the result has finished, for every snapshot. *holder is a slot, or 0. */
uint64_t horizon_compute(const struct table *table, uint32_t *holder);

/* Gives back the history that nobody needs, unless someone else is doing so. */
void horizon_trim(const struct agent *agent);

/* The slot that most keeps the history from being trimmed, or 0. */
uint32_t horizon_laggard(const struct table *table);

/* For window_reach. It may trim, which moves the agent's pins up. */
enum xid_result window_grow(const struct agent *agent, enum window_kind kind, uint64_t position);

/* Makes sure that a position may be written. */
static inline enum xid_result window_reach(const struct agent *agent, enum window_kind kind,
                                           uint64_t position)
{
    /* Pairs with the CAS in window_grow. */
    if (position < ACQUIRE(window_of(agent->table, kind)->backed))
        return XID_OK;
    return window_grow(agent, kind, position);
}

enum jump_result {
    JUMP_DONE,
    JUMP_IN_USE,  /* a far jump needs all ids finished and all snapshots released */
    JUMP_NO_ROOM, /* the file system is full */
};

/* For the daemon: makes later ids at least least, which xids.reserved must already exceed. */
enum jump_result xid_jump(const struct agent *agent, uint64_t least);

/*
 * For the daemon: no id is given out until xid_thaw, so neither window gets data beyond its backed
 * end. Sessions that want an id wait. False if a predecessor has left the counter frozen.
 */
bool xid_freeze(const struct table *table);
void xid_thaw(const struct table *table);

/* For a starting daemon: finishes or undoes the jump or freeze that its predecessor died in. */
void xid_jump_recover(const struct agent *agent);

#endif
