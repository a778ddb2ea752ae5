/*
 * Moving what a session has linked to other records or name cells of its own, so that it can give
 * back the chunk that they were in. To everyone else nothing changes. The session must not be
 * waiting. Each call takes the bucket's latch, and gives up if that is stuck.
 */
#ifndef SHM_LOCK_MOVE_H
#define SHM_LOCK_MOVE_H

#include "shm/lock/latch.h"

/*
 * Moves a hold or a mark to a FREE record, which takes over the name's cells. True if the old
 * record is FREE afterwards. The new one is then FREE too only if the mark had been cleared.
 */
bool move_record(const struct agent *agent, uint32_t from, uint32_t to);

/*
 * Replaces each cell of a record's name that is at or above first_moved with the next one of cells,
 * and leaves the cell that it replaced in that place. False if nothing was done.
 */
bool move_name(const struct agent *agent, uint32_t index, uint32_t first_moved, uint32_t *cells);

/* The same in a bucket that the caller has latched. */
void move_name_locked(struct latch *latch, uint32_t index, uint32_t first_moved, uint32_t *cells);

#endif
