#include "shm/lock/wait.h"

#include "shm/core/doorbell.h"
#include "shm/core/slot.h"
#include "shm/lock/blocker.h"
#include "shm/lock/bucket.h"
#include "shm/lock/extension.h"
#include "shm/lock/grant.h"
#include "shm/lock/late.h"
#include "shm/lock/peek.h"
#include "shm/lock/report.h"

#include <string.h>

void wait_begin(const struct agent *agent, bool holds_locks, int64_t now_ns)
{
    _Atomic uint64_t *waits = &agent->table->header->waits;
    struct slot *slot = agent->slot;
    /* A parent counts as waiting for this session, so even empty-handed it can close a cycle. */
    bool is_awaited = holds_locks || nest_is_awaited(agent->table, agent->index);

    SET(slot->wait_order, is_awaited ? GET(*waits) + 1 : 0);
    SET(slot->wait_since_ns, now_ns);
    late_note_running(slot, now_ns);
    RELEASE(slot->wait_serial, GET(slot->wait_serial) + 1); /* pairs with wait_read */
    if (is_awaited)
        atomic_fetch_add(waits, 1);
}

void wait_resume(const struct agent *agent)
{
    _Atomic uint64_t *waits = &agent->table->header->waits;

    SET(agent->slot->wait_order, GET(*waits) + 1);
    atomic_fetch_add(waits, 1);
    doorbell_ring(agent->table);
}

void wait_end(const struct agent *agent, int64_t now_ns)
{
    struct slot *slot = agent->slot;
    int64_t waited_ns = now_ns - GET(slot->wait_since_ns);
    size_t size = 0;

    SET(slot->wait_serial, GET(slot->wait_serial) + 1);
    /* Whoever sees a later change of this session's sees the end. Pairs with is_same_wait. */
    atomic_thread_fence(memory_order_release);
    SET(slot->wait_record, 0);
    for (int64_t limit_ns = 10000; size < WAIT_HISTOGRAM_SIZE - 1 && waited_ns > limit_ns; size++)
        limit_ns *= 10;
    counter_add(&slot->counters.waits[size], 1);
    counter_add(&slot->counters.wait_ns, (uint64_t)waited_ns);
}

static bool is_same_wait(const struct table *table, const struct wait *wait)
{
    const struct slot *slot = &table->slots[wait->slot];

    atomic_thread_fence(memory_order_acquire); /* pairs with wait_end */
    return GET(slot->wait_serial) == wait->serial && GET(slot->state) == SLOT_LIVE;
}

bool wait_read(const struct table *table, uint32_t index, struct wait *out)
{
    const struct slot *slot;

    if (index >= table->slot_count)
        return false;
    slot = &table->slots[index];
    out->serial = ACQUIRE(slot->wait_serial); /* pairs with wait_begin */
    if (out->serial % 2 == 0)
        return false;
    out->slot = index;
    out->record = GET(slot->wait_record);
    out->bucket = GET(slot->wait_bucket);
    out->extension = GET(slot->extension) - 1;
    out->session = GET(slot->session);
    out->order = GET(slot->wait_order);
    out->since_ns = GET(slot->wait_since_ns);
    return is_same_wait(table, out) &&
           (out->record != 0
                ? out->bucket < table_bucket_limit(table)
                : out->extension < table->geometry.relext_slots || wait_is_for_host(out));
}

bool wait_continues(const struct table *table, const struct wait *wait)
{
    struct record_copy record;

    if (wait->record != 0 &&
        !(record_peek(table, wait->record, &record) && record.state == RECORD_WAITING))
        return false;
    return is_same_wait(table, wait);
}

void wait_cancel(const struct table *table, const struct wait *wait)
{
    SET(table->slots[wait->slot].cancel_serial, wait->serial);
    slot_wake(&table->slots[wait->slot]);
}

bool wait_report(const struct agent *agent, uint64_t serial, char out[REPORT_SIZE])
{
    const char *place = agent->table->reports + (size_t)agent->index * REPORT_SIZE;
    size_t length;

    if (ACQUIRE(agent->slot->report_serial) != serial) /* pairs with report_write */
        return false;
    /* Byte by byte, for the pages after the text are not backed. */
    for (length = 0; length < REPORT_SIZE - 1 && place[length] != '\0'; length++)
        out[length] = place[length];
    out[length] = '\0';
    return true;
}

/* Under the latch no new wait can begin in the bucket, so a WAITING record is still this wait's. */
enum wait_change wait_break(const struct agent *agent, const struct wait *wait, const char *report)
{
    enum wait_change change = WAIT_GONE;
    uint8_t waiting = RECORD_WAITING;
    struct latch latch;
    struct queue queue;

    if (wait->record == 0 || !wait_continues(agent->table, wait))
        return WAIT_GONE;
    report_write(agent->table, wait->slot, wait->serial, report);
    if (!bucket_enter_by(&latch, agent, wait->bucket, brief_deadline()))
        return WAIT_LATCHED;
    if (wait_continues(agent->table, wait)) {
        struct record *record = latch_record(&latch, wait->record);

        /* Races lock_withdraw, and releases the report to the victim's load of its state. */
        if (atomic_compare_exchange_strong(&record->state, &waiting, RECORD_CANCELED)) {
            queue_of_record(&queue, &latch, record);
            queue_remove(&queue, wait->record);
            latch_wake_later(&latch, wait->slot);
            grant_pass(&queue);
            change = WAIT_CHANGED;
        }
    }
    bucket_leave(&latch);
    return change;
}

enum wait_change wait_move(const struct agent *agent, const struct wait *wait,
                           const struct wait *ahead_of)
{
    const struct table *table = agent->table;
    enum wait_change change = WAIT_GONE;
    struct latch latch;
    struct queue queue;
    struct queue other;

    if (wait->record == 0 || ahead_of->record == 0 || wait->bucket != ahead_of->bucket)
        return WAIT_GONE;
    if (!bucket_enter_by(&latch, agent, wait->bucket, brief_deadline()))
        return WAIT_LATCHED;
    if (wait_continues(table, wait) && wait_continues(table, ahead_of)) {
        const struct record *mover = latch_record(&latch, wait->record);
        const struct record *overtaken = latch_record(&latch, ahead_of->record);

        queue_of_record(&queue, &latch, mover);
        queue_of_record(&other, &latch, overtaken);
        if (memcmp(queue.first, other.first, sizeof queue.first) == 0 &&
            GET(mover->ticket) > GET(overtaken->ticket)) {
            queue_move_waiter(&queue, wait->record, ahead_of->record);
            grant_pass(&queue);
            change = WAIT_CHANGED;
        }
    }
    bucket_leave(&latch);
    return change;
}

static void add_blocker(const struct table *table, const struct wait *wait, uint32_t slot,
                        struct slot_set *blockers)
{
    if (slot != 0 && slot != wait->slot && slot < table->slot_count)
        blockers->words[slot / 64] |= UINT64_C(1) << slot % 64;
}

bool wait_blockers(const struct agent *agent, const struct wait *wait, int64_t deadline_ns,
                   struct slot_set *blockers)
{
    const struct table *table = agent->table;
    struct latch latch;
    struct queue queue;

    if (wait_is_for_host(wait))
        return true;
    if (wait->record == 0) {
        add_blocker(table, wait, extension_owner(table, wait->extension), blockers);
        return true;
    }
    if (!bucket_enter_by(&latch, agent, wait->bucket, deadline_ns))
        return false;
    if (is_same_wait(table, wait) && wait_continues(table, wait)) {
        const struct record *waiter = latch_record(&latch, wait->record);
        struct contender request = record_contender(&latch, waiter);

        queue_of_record(&queue, &latch, waiter);
        for (unsigned modes = conflict_among(request.mode, queue.modes); modes != 0;
             modes &= modes - 1) {
            for (uint32_t index = queue.first[mode_lowest(modes)]; index != 0;) {
                const struct record *record = latch_record(&latch, index);
                struct contender other = record_contender(&latch, record);

                if (other.state == RECORD_WAITING && other.ticket >= request.ticket)
                    break;
                if (conflict_blocks(other, request))
                    add_blocker(table, wait, other.slot, blockers);
                index = GET(record->next);
            }
        }
    }
    bucket_leave(&latch);
    return true;
}

void upgrade_note_post(const struct table *table, const struct upgrade_facts *facts)
{
    uint64_t serial = atomic_fetch_add(&table->header->upgrade_count, 1) + 1;
    struct upgrade_note *note = &table->header->upgrades[serial % UPGRADE_NOTES];

    SET(note->serial, 0);
    atomic_thread_fence(memory_order_release); /* pairs with the fence in upgrade_note_read */
    note->facts = *facts;
    RELEASE(note->serial, serial); /* pairs with the first load there */
    doorbell_ask(table, NOTICE_UPGRADE_NOTE);
}

bool upgrade_note_read(const struct table *table, uint64_t serial, struct upgrade_facts *out)
{
    const struct upgrade_note *note = &table->header->upgrades[serial % UPGRADE_NOTES];

    if (ACQUIRE(note->serial) != serial)
        return false;
    *out = note->facts;
    for (size_t i = 0; i < 2; i++)
        out->parties[i].label[LABEL_SIZE - 1] = '\0';
    atomic_thread_fence(memory_order_acquire);
    return GET(note->serial) == serial;
}
