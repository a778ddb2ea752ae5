/* The two lists of one semaphore, in a bucket whose latch the caller has. */
#ifndef SHM_SEMAPHORE_LIST_H
#define SHM_SEMAPHORE_LIST_H

#include "shm/semaphore/record.h"

struct semaphore {
    struct latch *latch;
    struct record *records;
    uint32_t permits, requests; /* the first record of each list, or 0 */
};

/* The record at an index that came from the bucket. */
static inline struct semaphore_record *semaphore_at(const struct semaphore *semaphore,
                                                    uint32_t index)
{
    return semaphore_record(latch_record(semaphore->latch, index));
}

/* The same without the checks, for a list's first record or one that the caller has read already.
 */
static inline struct semaphore_record *semaphore_known(const struct semaphore *semaphore,
                                                       uint32_t index)
{
    return semaphore_record(&semaphore->records[index]);
}

/* Finds the lists of the key of a record, which must be readable but need not be linked. */
void semaphore_find(struct semaphore *semaphore, struct latch *latch, uint32_t index);

/* Whether a record is linked. */
bool semaphore_list_has(struct semaphore *semaphore, uint32_t index);

/* Links a record into the list of its mode, ahead of successor or, for 0, at the end. */
void semaphore_link(struct semaphore *semaphore, uint32_t index, uint32_t successor);

void semaphore_unlink(struct semaphore *semaphore, uint32_t index);

/* Links one record in the place of another, with a single commit. */
void semaphore_relink(struct semaphore *semaphore, uint32_t old, uint32_t new);

#endif
