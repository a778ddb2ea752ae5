#include "shm/lock/mark.h"

#include "shm/core/doorbell.h"
#include "shm/lock/bucket.h"
#include "shm/lock/nest.h"

/* Long enough for a latch's owner that was only preempted. */
#define LATCH_WAIT_NS (10 * MILLISECOND_NS)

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

bool mark_has_robust_hold(const struct queue *queue, unsigned mode, uint32_t slot)
{
    uint32_t end = queue_first_waiter(queue, mode);

    for (uint32_t index = queue->first[mode]; index != 0 && index != end;) {
        const struct record *record = queue_record(queue, index);
        uint8_t state = GET(record->state);

        if (GET(record->slot) == slot && GET(record->robust) &&
            (state == RECORD_GRANTED || state == RECORD_FAST))
            return true;
        index = GET(record->next);
    }
    return false;
}

static bool is_robust_holder(const struct queue *queue, struct ancestor ancestor)
{
    /* Only a mode that conflicts with share is ever robust. */
    for (unsigned modes = queue->modes & mode_conflicts(MODE_SHARE); modes != 0; modes &= modes - 1)
        if (mark_has_robust_hold(queue, mode_lowest(modes), ancestor.slot))
            return GET(queue->latch->table->slots[ancestor.slot].session) == ancestor.session;
    return false;
}

/*
 * Says whether a record's key has a mark, and drops the suspects that have no robust hold on it. If
 * the latch is stuck they all stay, for a needless repair does less harm than a missed one.
 */
static bool narrow_suspects(const struct agent *agent, uint32_t index, struct ancestry *suspects)
{
    const struct record *record = &agent->table->records[index];
    struct latch latch;
    struct queue queue;
    uint32_t count = 0;

    if (!bucket_enter_by(&latch, agent, key_bucket(agent->table, record_key(record)),
                         clock_now_ns() + LATCH_WAIT_NS))
        return false;
    queue_of_record(&queue, &latch, record);
    for (uint32_t i = 0; i < suspects->count; i++)
        if (is_robust_holder(&queue, suspects->ancestors[i]))
            suspects->ancestors[count++] = suspects->ancestors[i];
    suspects->count = count;
    bucket_leave(&latch);
    return queue.first[MODE_MARK] != 0;
}

/*
 * The kernel is asked only about robust holders. The bucket is then read again, to rule out this:
 *
 *   1. we find an ancestor's robust hold;
 *   2. the ancestor releases it, and exits;
 *   3. we find that the ancestor has ended.
 */
bool mark_is_left_by_ancestor(const struct agent *agent, uint32_t index)
{
    struct ancestry suspects;
    uint32_t count = 0;

    nest_ancestry(agent->table, agent->index, &suspects);
    if (narrow_suspects(agent, index, &suspects))
        return true;
    for (uint32_t i = 0; i < suspects.count; i++) {
        struct ancestor suspect = suspects.ancestors[i];

        if (GET(agent->table->slots[suspect.slot].state) != SLOT_LEFT &&
            nest_has_ended(agent, suspect.slot, suspect.session))
            suspects.ancestors[count++] = suspect;
    }
    suspects.count = count;
    return count > 0 && (narrow_suspects(agent, index, &suspects) || suspects.count > 0);
}
