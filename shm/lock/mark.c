#include "shm/lock/mark.h"

#include "shm/core/doorbell.h"
#include "shm/lock/bucket.h"

/* Says whether the key has a mark and, with clear, unlinks every one. */
static enum mark_result find_mark(const struct agent *agent, struct key key, const void *name,
                                  int64_t deadline_ns, bool clear)
{
    struct latch latch;
    struct queue queue;
    bool present;
    bool was_stored = false;

    if (!bucket_enter_by(&latch, agent, key_bucket(agent->table, key), deadline_ns))
        return MARK_LATCHED;
    queue_of_key(&queue, &latch, key, name);
    present = queue.first[MODE_MARK] != 0;
    while (clear && queue.first[MODE_MARK] != 0 && latch.steps_left > 0) {
        was_stored |= GET(queue_record(&queue, queue.first[MODE_MARK])->slot) == MARK_STORE_SLOT;
        queue_remove(&queue, queue.first[MODE_MARK]);
    }
    bucket_leave(&latch);
    if (was_stored) {
        uint32_t marks = GET(agent->table->header->marks);

        while (marks > 0 &&
               !atomic_compare_exchange_weak(&agent->table->header->marks, &marks, marks - 1))
            ;
        doorbell_ask(agent->table, NOTICE_MARKS_CLEARED);
    }
    return present ? MARK_PRESENT : MARK_ABSENT;
}

enum mark_result mark_test(const struct agent *agent, struct key key, const void *name,
                           int64_t deadline_ns)
{
    return find_mark(agent, key, name, deadline_ns, false);
}

enum mark_result mark_clear(const struct agent *agent, struct key key, const void *name,
                            int64_t deadline_ns)
{
    return find_mark(agent, key, name, deadline_ns, true);
}

/* Linked while CANCELED, so that a mark in any other state is known to be linked. */
void mark_link(struct queue *queue, uint32_t index)
{
    struct record *record = queue_record(queue, index);

    RELEASE(record->state, RECORD_CANCELED); /* after the key, for the reaper */
    queue_add_holder(queue, index);
    RELEASE(record->state, RECORD_GRANTED); /* after the link */
}

enum mark_result mark_set(const struct agent *agent, uint32_t index, int64_t deadline_ns)
{
    const struct record *record = &agent->table->records[index];
    struct latch latch;
    struct queue queue;
    bool present;

    if (!bucket_enter_by(&latch, agent, key_bucket(agent->table, record_key(record)), deadline_ns))
        return MARK_LATCHED;
    queue_of_record(&queue, &latch, record);
    present = queue.first[MODE_MARK] != 0;
    if (!present)
        mark_link(&queue, index);
    bucket_leave(&latch);
    return present ? MARK_PRESENT : MARK_ABSENT;
}
