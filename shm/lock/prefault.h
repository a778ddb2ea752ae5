/*
 * Each session has its records in a page of its own, so in a crowd nearly every record of another
 * session costs a process a page fault, or at least a miss in the TLB. Under the latch, that would
 * keep the key from everybody else for several times as long as the work itself.
 */
#ifndef SHM_LOCK_PREFAULT_H
#define SHM_LOCK_PREFAULT_H

#include "shm/core/table.h"

/*
 * Reads the few records of a bucket that a request or a claim, and the release after it, are likely
 * to need. Call it without the latch. It changes nothing, and relies on nothing that it reads.
 */
void prefault_bucket(const struct table *table, uint32_t bucket);

#endif
