#include "shm/semaphore/bucket.h"

#include "shm/core/chunk.h"
#include "shm/semaphore/gap.h"
#include "shm/semaphore/grant.h"

/* Derives a list's prev links. A waker may have died before its wake-up, so that is repeated. */
static void derive_links(struct latch *latch, uint32_t first)
{
    uint32_t last = first;

    for (uint32_t index = first; index != 0;) {
        struct record *record = latch_record(latch, index);
        uint8_t state = GET(record->state);

        if (state != RECORD_CANCELED &&
            state != (GET(record->mode) == MODE_PERMIT ? RECORD_GRANTED : RECORD_WAITING))
            latch_fail(latch, RETIRED_INCONSISTENT);
        if (state == RECORD_WAITING && GET(record->woken) != WAKE_NONE)
            latch_wake_later(latch, GET(record->slot));
        if (index != first)
            SET(record->prev, last);
        last = index;
        index = GET(record->next);
    }
    SET(latch_record(latch, first)->prev, last);
}

/* A waiter that was being moved has in next either its old successor or its new one. */
static void finish_move(struct latch *latch)
{
    struct slot *mine = latch->agent->slot;
    uint32_t index = GET(mine->moving);
    struct semaphore semaphore;

    if (index == 0 || GET(latch_record(latch, index)->mode) != MODE_REQUEST) {
        SET(mine->moving, 0);
        return;
    }
    semaphore_find(&semaphore, latch, index);
    if (!semaphore_list_has(&semaphore, index))
        semaphore_link(&semaphore, index, GET(semaphore_at(&semaphore, index)->next));
    IN_CASE_OF_DEATH();
    SET(mine->moving, 0);
    IN_CASE_OF_DEATH();
}

/* Drops a list's CANCELED records, and derives its summary. */
static void clean_list(struct latch *latch, uint32_t first)
{
    bool is_of_permits = GET(latch_record(latch, first)->mode) == MODE_PERMIT;
    struct semaphore semaphore;

    if (latch->steps_left == 0)
        return;
    semaphore_find(&semaphore, latch, first);
    for (uint32_t index = first, next; index != 0; index = next) {
        struct record *record = latch_record(latch, index);

        next = GET(record->next);
        /* Pairs with semaphore_release, for a holder that released in this way. */
        if (ACQUIRE(record->state) == RECORD_CANCELED) {
            latch_wake_later(latch, GET(record->slot)); /* a victim may not have been told */
            semaphore_unlink(&semaphore, index);
            record_reset(record, index);
        }
    }
    if (is_of_permits && semaphore.permits != 0)
        gap_rebuild(&semaphore);
    else if (!is_of_permits && semaphore.requests != 0)
        SET(semaphore_at(&semaphore, semaphore.requests)->summary, PERMIT_LIMIT);
}

/* This may be cut short and repeated at any point. */
static __attribute__((cold, noinline)) void repair(struct latch *latch)
{
    struct semaphore semaphore;

    for (uint32_t first = latch->head; first != 0; first = GET(latch_record(latch, first)->chain))
        derive_links(latch, first);
    finish_move(latch);
    for (uint32_t first = latch->head, chain; first != 0; first = chain) {
        chain = GET(latch_record(latch, first)->chain);
        clean_list(latch, first);
    }
    for (uint32_t first = latch->head; first != 0; first = GET(latch_record(latch, first)->chain)) {
        if (GET(latch_record(latch, first)->mode) == MODE_REQUEST) {
            semaphore_find(&semaphore, latch, first);
            semaphore_pass(&semaphore);
        }
    }
}

enum latch_result semaphore_enter(struct latch *latch, const struct agent *agent, uint32_t bucket,
                                  struct deadline *deadline)
{
    enum latch_result result = latch_acquire(latch, agent, bucket, deadline);

    if (result == LATCH_TAKEN_OVER)
        repair(latch);
    return result == LATCH_TAKEN_OVER ? LATCH_TAKEN : result;
}

bool semaphore_enter_by(struct latch *latch, const struct agent *agent, uint32_t bucket,
                        int64_t deadline_ns)
{
    return semaphore_enter(latch, agent, bucket, &(struct deadline){.deadline_ns = deadline_ns}) ==
           LATCH_TAKEN;
}

void semaphore_leave(struct latch *latch)
{
    while (!latch_release(latch))
        repair(latch);
}
