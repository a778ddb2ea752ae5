/* Entering and leaving a bucket of semaphores, so that it is whole when its latch changes hands. */
#ifndef SHM_SEMAPHORE_BUCKET_H
#define SHM_SEMAPHORE_BUCKET_H

#include "shm/lock/bucket.h"
#include "shm/semaphore/record.h"

/* Takes the latch, and repairs what a dead owner left. Never returns LATCH_TAKEN_OVER. */
enum latch_result semaphore_enter(struct latch *latch, const struct agent *agent, uint32_t bucket,
                                  struct deadline *deadline);

/* The same for a caller that has only a deadline, and says whether it got in. */
bool semaphore_enter_by(struct latch *latch, const struct agent *agent, uint32_t bucket,
                        int64_t deadline_ns);

void semaphore_leave(struct latch *latch);

/* For the reaper and the verifier, which visit buckets of both kinds. */
static inline enum latch_result any_bucket_enter(struct latch *latch, const struct agent *agent,
                                                 uint32_t bucket, struct deadline *deadline)
{
    return bucket < agent->table->bucket_count ? bucket_enter(latch, agent, bucket, deadline)
                                               : semaphore_enter(latch, agent, bucket, deadline);
}

static inline void any_bucket_leave(struct latch *latch)
{
    if (latch->bucket < latch->table->bucket_count)
        bucket_leave(latch);
    else
        semaphore_leave(latch);
}

#endif
