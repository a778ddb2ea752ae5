#include "shm/lock/late.h"

#include "shm/lock/blocker.h"

enum {
    /* A shorter claim_timeout would have every waiter wake more than 100 times a second. */
    LEAST_TIMEOUT_MS = 20
};

uint32_t late_timeout_ms(const struct table *table)
{
    uint32_t timeout_ms = GET(table->header->claim_timeout_ms);

    if (timeout_ms == 0 || GET(table->header->tunables.max_overtakes) == 0)
        return 0;
    return timeout_ms > LEAST_TIMEOUT_MS ? timeout_ms : LEAST_TIMEOUT_MS;
}

bool late_applies_to(const struct table *table, uint32_t slot)
{
    return slot < table->slot_count && late_timeout_ms(table) != 0 &&
           GET(table->slots[slot].new_library) == GET(table->slots[slot].session);
}

/*
 * When a stamp is a claim_timeout old. A stamp that lies far ahead is as good as an old one: it has
 * wrapped round, or comes from another time namespace.
 */
static int64_t expiry(const struct table *table, uint32_t stamp, int64_t now_ns)
{
    int64_t age_ms = (int32_t)(late_stamp(now_ns) - stamp);

    return now_ns + (late_timeout_ms(table) - (age_ms < 0 ? -age_ms : age_ms)) * MILLISECOND_NS;
}

int64_t late_silent_from(const struct table *table, uint32_t slot, int64_t now_ns)
{
    return late_applies_to(table, slot) ? expiry(table, GET(table->slots[slot].ran_ms), now_ns)
                                        : NO_DEADLINE;
}

static bool skip_silent_waiters(struct queue *queue, int64_t now_ns)
{
    struct queue_walk walk;
    bool has_skipped = false;

    queue_walk_start(&walk, queue, ALL_MODES);
    for (uint32_t index; (index = queue_walk_next(&walk, queue)) != 0;) {
        struct record *waiter = queue_record(queue, index);
        uint32_t slot = GET(waiter->slot);

        if (!record_is_skipped(waiter) &&
            late_silent_from(queue->latch->table, slot, now_ns) <= now_ns) {
            SET(waiter->woken, WAKE_SKIPPED);
            latch_wake_later(queue->latch, slot); /* so that it returns as soon as it can run */
            has_skipped = true;
        }
    }
    return has_skipped;
}

/* Whoever a later waiter of a list blocks is blocked by the first as well, so the first decides. */
bool late_skip_waiters(struct queue *queue, int64_t *due_ns)
{
    const struct table *table = queue->latch->table;
    int64_t now_ns = 0;

    *due_ns = NO_DEADLINE;
    for (unsigned modes = queue->modes; modes != 0; modes &= modes - 1) {
        uint32_t index = blocker_oldest_waiter(queue, mode_bit(mode_lowest(modes)));
        const struct record *waiter = index != 0 ? queue_record(queue, index) : NULL;
        int64_t silent_ns;
        int64_t late_ns;

        if (waiter == NULL || GET(waiter->woken) != WAKE_SENT)
            continue;
        if (now_ns == 0)
            now_ns = clock_now_ns();
        silent_ns = late_silent_from(table, GET(waiter->slot), now_ns);
        late_ns = expiry(table, GET(waiter->woken_ms), now_ns);
        *due_ns = earlier(*due_ns, late_ns > silent_ns ? late_ns : silent_ns);
    }
    return *due_ns <= now_ns && skip_silent_waiters(queue, now_ns);
}
