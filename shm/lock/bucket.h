/* Entering and leaving a bucket, so that it is whole whenever its latch changes hands. */
#ifndef SHM_LOCK_BUCKET_H
#define SHM_LOCK_BUCKET_H

#include "shm/lock/latch.h"

/* Takes the latch, and repairs what a dead owner left. Never returns LATCH_TAKEN_OVER. */
enum latch_result bucket_enter(struct latch *latch, const struct agent *agent, uint32_t bucket,
                               struct deadline *deadline);

/* The same for a caller that has only a deadline, and says whether it got in. */
bool bucket_enter_by(struct latch *latch, const struct agent *agent, uint32_t bucket,
                     int64_t deadline_ns);

/* How long the daemon tries a latch before it turns to other work. */
static inline int64_t brief_deadline(void)
{
    return clock_now_ns() + 2 * MILLISECOND_NS;
}

void bucket_leave(struct latch *latch);

/*
 * One walk of a latched bucket: drops CANCELED records, recomputes what is derived, finishes a
 * move, and grants what can be granted. It may be cut short and repeated at any point.
 */
void bucket_repair(struct latch *latch);

#endif
