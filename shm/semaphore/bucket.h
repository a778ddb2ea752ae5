/* Entering and leaving a bucket of semaphores, so that it is whole when its latch changes hands. */
#ifndef SHM_SEMAPHORE_BUCKET_H
#define SHM_SEMAPHORE_BUCKET_H

#include "shm/semaphore/record.h"

/* Takes the latch, and repairs what a dead owner left. Never returns LATCH_TAKEN_OVER. */
enum latch_result semaphore_enter(struct latch *latch, const struct agent *agent, uint32_t bucket,
                                  struct deadline *deadline);

/* The same for a caller that has only a deadline, and says whether it got in. */
bool semaphore_enter_by(struct latch *latch, const struct agent *agent, uint32_t bucket,
                        int64_t deadline_ns);

void semaphore_leave(struct latch *latch);

#endif
