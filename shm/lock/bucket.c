#include "shm/lock/bucket.h"

#include "shm/lock/grant.h"

#include <string.h>

/* A granter may have died between a grant and its wake-up. */
static void wake_if_granted(struct latch *latch, const struct record *record, uint32_t index)
{
    uint32_t slot = GET(record->slot);

    if (slot < latch->table->slot_count && GET(latch->table->slots[slot].wait_record) == index)
        latch_wake_later(latch, slot);
}

/*
 * Recomputes a list's derived fields from its next links. A CANCELED record counts as a waiter only
 * behind one, and goes in the next step either way. Says whether sought is in the list.
 */
static bool derive(struct latch *latch, uint32_t first_index, uint32_t sought)
{
    struct record *first = latch_record(latch, first_index);
    uint32_t last = first_index;
    uint32_t first_waiter = 0;
    bool open = false;
    bool found = false;

    for (uint32_t index = first_index; index != 0;) {
        struct record *record = latch_record(latch, index);
        uint8_t state = GET(record->state);

        if (state == RECORD_WAITING && first_waiter == 0)
            first_waiter = index;
        if (state == RECORD_GRANTED || (state == RECORD_WAITING && GET(record->woken)))
            wake_if_granted(latch, record, index);
        if (state == RECORD_FREE || state > RECORD_CANCELED)
            latch_fail(latch, RETIRED_INCONSISTENT);
        open |= state == RECORD_FAST || state == RECORD_CACHED;
        found |= index == sought;
        SET(record->prev, last);
        last = index;
        index = GET(record->next);
    }
    SET(first->prev, last);
    SET(first->first_waiter, first_waiter);
    SET(first->open, open);
    return found;
}

static void drop_canceled(struct latch *latch, uint32_t first)
{
    struct queue queue = {0};

    for (uint32_t index = first, next; index != 0; index = next) {
        const struct record *record = latch_record(latch, index);

        next = GET(record->next);
        /* Pairs with lock_discard, for a holder that released in this way. */
        if (ACQUIRE(record->state) == RECORD_CANCELED) {
            uint32_t slot = GET(record->slot);

            if (queue.latch == NULL)
                queue_of_record(&queue, latch, record);
            queue_remove(&queue, index);
            latch_wake_later(latch, slot); /* a deadlock's victim may not have been told */
        }
    }
}

void bucket_repair(struct latch *latch)
{
    struct slot *mine = latch->agent->slot;
    uint32_t moving = GET(mine->moving);
    bool is_linked = moving == 0;
    struct queue queue;

    for (uint32_t first = latch->head; first != 0; first = GET(latch_record(latch, first)->chain))
        is_linked |= derive(latch, first, moving);
    if (!is_linked) {
        queue_of_record(&queue, latch, latch_record(latch, moving));
        queue_link_by_ticket(&queue, moving);
    }
    IN_CASE_OF_DEATH();
    SET(mine->moving, 0);
    IN_CASE_OF_DEATH();

    for (uint32_t first = latch->head, chain; first != 0; first = chain) {
        chain = GET(latch_record(latch, first)->chain);
        drop_canceled(latch, first);
    }
    /* A pass may unlink and relink lists, so look from the start until one changes no link. */
    for (uint32_t first = latch->head; first != 0;) {
        const struct record *record = latch_record(latch, first);
        struct queue before;

        if (GET(record->first_waiter) != 0) {
            queue_of_record(&queue, latch, record);
            before = queue;
            grant_pass(&queue);
            if (memcmp(before.first, queue.first, sizeof queue.first) != 0) {
                first = latch->head;
                continue;
            }
        }
        first = GET(record->chain);
    }
}

enum latch_result bucket_enter(struct latch *latch, const struct agent *agent, uint32_t bucket,
                               struct deadline *deadline)
{
    enum latch_result result = latch_acquire(latch, agent, bucket, deadline);

    if (result != LATCH_TAKEN_OVER)
        return result;
    bucket_repair(latch);
    return LATCH_TAKEN;
}

bool bucket_enter_by(struct latch *latch, const struct agent *agent, uint32_t bucket,
                     int64_t deadline_ns)
{
    struct deadline deadline = {.deadline_ns = deadline_ns};

    return bucket_enter(latch, agent, bucket, &deadline) == LATCH_TAKEN;
}

void bucket_leave(struct latch *latch)
{
    while (!latch_release(latch))
        bucket_repair(latch);
}
