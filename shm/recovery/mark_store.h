/*
 * The mark store owns the marks of abandoned keys once their sessions are gone. It has chunks of
 * its own, so a full table cannot stop a mark. All here is for the thread that reaps.
 *
 * A session that clears a mark frees the record and lowers header.marks, but does not say which
 * record it was. A collection finds out by reading them all, so it waits until a quarter have been
 * cleared: each clearing then pays for reading four.
 */
#ifndef SHM_RECOVERY_MARK_STORE_H
#define SHM_RECOVERY_MARK_STORE_H

#include "shm/recovery/slice.h"

struct mark_store;

/* Reads the marks that the table has already. NULL without memory. */
struct mark_store *mark_store_new(const struct agent *agent);
void mark_store_free(struct mark_store *mark_store);

/*
 * An unlinked mark for the key of a record, or 0 if there is no room. It is counted in
 * header.marks, and the caller must link it.
 */
uint32_t mark_store_prepare(struct mark_store *mark_store, const struct record *model);

/* For NOTICE_MARKS_CLEARED. Asks for a collection if one is worth its cost. */
void mark_store_note_clearing(struct mark_store *mark_store);

/* Asks for a collection regardless, which begins after any that is under way. */
void mark_store_request_collection(struct mark_store *mark_store);

/* Whether mark_store_collect has work to do. */
bool mark_store_is_collecting(const struct mark_store *mark_store);

/* One slice of finding cleared marks, giving memory back and correcting header.marks. */
void mark_store_collect(struct mark_store *mark_store, struct slice *slice);

#endif
