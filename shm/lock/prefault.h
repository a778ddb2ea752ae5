/*
 * A process takes a page fault at its first look at another session's records. Under a latch that
 * makes others queue, and each of them then does the same. So a session keeps a note of the runs of
 * pages that it has mapped, and lets go of the latch while it maps one more.
 *
 * It reads no record without the latch. Such a record's page might have been given back, and
 * reading that raises SIGBUS if the file system is full.
 */
#ifndef SHM_LOCK_PREFAULT_H
#define SHM_LOCK_PREFAULT_H

#include "shm/lock/latch.h"

/* bucket_enter, once the records that a request or a claim is likely to read have been mapped. */
enum latch_result prefault_enter(struct latch *latch, const struct agent *agent, uint32_t bucket,
                                 struct deadline *deadline);

#endif
