#include "shm/semaphore/wait.h"

#include "shm/core/annex.h"
#include "shm/lock/bucket.h"
#include "shm/lock/report.h"
#include "shm/semaphore/bucket.h"
#include "shm/semaphore/grant.h"
#include "shm/semaphore/peek.h"

enum {
    /* Visiting this many holders takes about as long as asking the kernel about one process. */
    HOLDERS_PER_SESSION = 16
};

bool semaphore_wait_continues(const struct table *table, const struct wait *wait)
{
    struct semaphore_member request;
    struct wait now;

    if (!semaphore_peek_waiter(table, wait->record, &request))
        return false;
    atomic_thread_fence(memory_order_acquire); /* pairs with wait_end */
    return wait_read(table, wait->slot, &now) && now.serial == wait->serial;
}

/* Under the latch no new wait can begin in the bucket, so a WAITING record is still this wait's. */
enum wait_change semaphore_wait_break(const struct agent *agent, const struct wait *wait,
                                      const char *report)
{
    uint8_t waiting = RECORD_WAITING;
    struct semaphore semaphore;
    struct latch latch;
    bool is_broken;

    if (!semaphore_wait_continues(agent->table, wait))
        return WAIT_GONE;
    report_write(agent->table, wait->slot, wait->serial, report);
    if (!semaphore_enter_by(&latch, agent, wait->bucket, brief_deadline()))
        return WAIT_LATCHED;
    /* Races semaphore_withdraw, and releases the report to the victim's load of its state. */
    is_broken = semaphore_wait_continues(agent->table, wait) &&
                atomic_compare_exchange_strong(&latch_record(&latch, wait->record)->state, &waiting,
                                               RECORD_CANCELED);
    if (is_broken) {
        semaphore_find(&semaphore, &latch, wait->record);
        semaphore_remove(&semaphore, wait->record);
        latch_wake_later(&latch, wait->slot);
    }
    semaphore_leave(&latch);
    return is_broken ? WAIT_CHANGED : WAIT_GONE;
}

/* This takes two commits. Between them, the note tells a repair what to link again. */
static bool move_ahead(struct latch *latch, uint32_t mover, uint32_t ahead_of)
{
    struct slot *mine = latch->agent->slot;
    struct semaphore semaphore;
    uint32_t behind = ahead_of;

    while (behind != 0 && behind != mover)
        behind = GET(latch_record(latch, behind)->next);
    if (behind == 0 || mover == ahead_of)
        return false;
    semaphore_find(&semaphore, latch, mover);
    SET(mine->moving, mover);
    semaphore_unlink(&semaphore, mover);
    semaphore_link(&semaphore, mover, ahead_of);
    IN_CASE_OF_DEATH();
    SET(mine->moving, 0);
    IN_CASE_OF_DEATH();
    semaphore_pass(&semaphore);
    return true;
}

enum wait_change semaphore_wait_move(const struct agent *agent, const struct wait *wait,
                                     const struct wait *ahead_of)
{
    struct latch latch;
    bool is_moved;

    if (!wait_is_for_semaphore(agent->table, wait) || wait->bucket != ahead_of->bucket)
        return WAIT_GONE;
    if (!semaphore_enter_by(&latch, agent, wait->bucket, brief_deadline()))
        return WAIT_LATCHED;
    is_moved = semaphore_wait_continues(agent->table, wait) &&
               semaphore_wait_continues(agent->table, ahead_of) &&
               move_ahead(&latch, wait->record, ahead_of->record);
    semaphore_leave(&latch);
    return is_moved ? WAIT_CHANGED : WAIT_GONE;
}

static void add_slot(const struct table *table, uint32_t slot, struct slot_set *set)
{
    if (slot < table->slot_count)
        set->words[slot / 64] |= UINT64_C(1) << slot % 64;
}

/* Adds the sessions in a request's way, but says no after most_holders permits. */
static bool add_blockers(struct latch *latch, uint32_t index, uint32_t most_holders,
                         struct slot_set *holders, struct slot_set *waiters)
{
    const struct semaphore_record *request = semaphore_record(latch_record(latch, index));
    const struct semaphore_record *other;
    struct semaphore semaphore;

    semaphore_find(&semaphore, latch, index);
    for (uint32_t at = semaphore.requests; at != 0 && at != index; at = GET(other->next)) {
        other = semaphore_at(&semaphore, at);
        if (GET(other->state) == RECORD_WAITING && GET(other->woken) != WAKE_SKIPPED)
            add_slot(latch->table, GET(other->slot), waiters);
    }
    for (uint32_t at = semaphore.permits; at != 0; at = GET(other->next)) {
        other = semaphore_at(&semaphore, at);
        if (GET(other->permit) >= semaphore_record_limit(request))
            break;
        if (most_holders-- == 0)
            return false;
        if (GET(other->state) == RECORD_GRANTED)
            add_slot(latch->table, GET(other->slot), holders);
    }
    return true;
}

bool semaphore_wait_blockers(const struct agent *agent, const struct wait *wait,
                             int64_t deadline_ns, struct slot_set *blockers)
{
    struct latch latch;

    if (annex_open(agent->table, ANNEX_SEMAPHORES) < 0 ||
        !semaphore_enter_by(&latch, agent, wait->bucket, deadline_ns))
        return false;
    if (semaphore_wait_continues(agent->table, wait))
        add_blockers(&latch, wait->record, PERMIT_LIMIT, blockers, blockers);
    semaphore_leave(&latch);
    blockers->words[wait->slot / 64] &= ~(UINT64_C(1) << wait->slot % 64);
    return true;
}

bool semaphore_suspects(const struct agent *agent, uint32_t index, struct deadline *deadline,
                        struct slot_set *holders, struct slot_set *waiters)
{
    const struct table *table = agent->table;
    uint32_t bucket = semaphore_bucket_of(table, record_key(&table->records[index]));
    uint32_t used = table_slots_used(table);
    struct latch latch;
    bool is_whole;

    if (semaphore_enter(&latch, agent, bucket, deadline) != LATCH_TAKEN)
        return false;
    is_whole = add_blockers(&latch, index, (used - FIRST_CLIENT_SLOT) * HOLDERS_PER_SESSION,
                            holders, waiters);
    semaphore_leave(&latch);
    for (uint32_t slot = FIRST_CLIENT_SLOT; !is_whole && slot < used; slot++)
        add_slot(table, slot, holders);
    return true;
}
