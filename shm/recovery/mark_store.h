/*
 * The keeper owns the marks of abandoned keys once their sessions are gone. It has chunks of its
 * own, so a full table cannot stop a mark. All here is for the thread that reaps.
 *
 * A session that clears a mark frees the record and lowers header.marks, but does not say which
 * record it was. A collection finds out by reading them all, so it waits until a quarter have been
 * cleared: each clearing then pays for reading four.
 */
#ifndef SHM_RECOVERY_MARK_STORE_H
#define SHM_RECOVERY_MARK_STORE_H

#include "shm/recovery/slice.h"

struct keeper;

/* Reads the marks that the table has already. NULL without memory. */
struct keeper *keeper_new(const struct agent *agent);
void keeper_free(struct keeper *keeper);

/*
 * An unlinked mark for the key of a record, or 0 if there is no room. It is counted in
 * header.marks, and the caller must link it.
 */
uint32_t keeper_prepare(struct keeper *keeper, const struct record *model);

/* For CHORE_MARKS_CLEARED. Asks for a collection if one is worth its cost. */
void keeper_note_clearing(struct keeper *keeper);

/* Asks for a collection regardless, which begins after any that is under way. */
void keeper_request_collection(struct keeper *keeper);

/* Whether keeper_collect has work to do. */
bool keeper_is_collecting(const struct keeper *keeper);

/* One slice of finding cleared marks, giving memory back and correcting header.marks. */
void keeper_collect(struct keeper *keeper, struct slice *slice);

#endif
