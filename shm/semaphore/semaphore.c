#include "shm/semaphore/semaphore.h"

#include "shm/core/chunk.h"
#include "shm/lock/move.h"
#include "shm/lock/wait.h"
#include "shm/semaphore/bucket.h"
#include "shm/semaphore/gap.h"
#include "shm/semaphore/grant.h"

/* Long enough for a latch's owner that was only preempted. */
enum {
    BRIEF_TIMEOUT_MS = 10
};

static uint32_t bucket_of(const struct agent *agent, uint32_t index)
{
    return semaphore_bucket_of(agent->table, record_key(&agent->table->records[index]));
}

static enum latch_result enter_for(struct latch *latch, const struct agent *agent, uint32_t index,
                                   int64_t timeout_ms)
{
    struct deadline deadline = {.timeout_ms = timeout_ms};

    return semaphore_enter(latch, agent, bucket_of(agent, index), &deadline);
}

/* Names the lowest holder if too few permits are free, and else the first waiter. */
static void find_blocker(const struct semaphore *semaphore, uint32_t index, struct blocker *blocker)
{
    bool waits = semaphore_has_room(semaphore, index);
    uint32_t found = waits ? semaphore->requests : semaphore->permits;
    const struct semaphore_record *record;

    while (waits && found != 0 && GET(semaphore_at(semaphore, found)->woken) == WAKE_SKIPPED)
        found = GET(semaphore_at(semaphore, found)->next);
    if (found == 0 || found == index)
        return;
    record = semaphore_at(semaphore, found);
    blocker->slot = GET(record->slot);
    blocker->since_s = GET(record->since_s);
    blocker->waits = waits;
    if (!slot_identify(semaphore->latch->table, blocker->slot, &blocker->who))
        blocker->who.session = 0;
}

static enum lock_result decide(struct latch *latch, const struct semaphore_request *request,
                               struct blocker *blocker)
{
    struct slot *slot = latch->agent->slot;
    struct semaphore semaphore;

    semaphore_find(&semaphore, latch, request->record);
    if (semaphore_try_grant(&semaphore, request->record, &blocker->due_ns))
        return LOCK_GRANTED;
    if (!request->may_wait) {
        find_blocker(&semaphore, request->record, blocker);
        return LOCK_BUSY;
    }
    find_blocker(&semaphore, request->record, blocker);
    blocker->waiters_ahead = semaphore.requests != 0;
    SET(slot->wait_record, request->record);
    SET(slot->wait_bucket, request->bucket);
    semaphore_enqueue(&semaphore, request->record);
    wait_begin(latch->agent, request->holds_locks, clock_now_ns());
    return LOCK_QUEUED;
}

enum lock_result semaphore_request(const struct agent *agent,
                                   const struct semaphore_request *request,
                                   struct deadline *deadline, struct blocker *blocker)
{
    struct latch latch;
    enum latch_result entered = semaphore_enter(&latch, agent, request->bucket, deadline);
    enum lock_result result = entered == LATCH_TIMEOUT ? LOCK_TIMEOUT : LOCK_CANCELED;

    if (entered == LATCH_TAKEN) {
        result = decide(&latch, request, blocker);
        semaphore_leave(&latch);
    }
    return entered == LATCH_LOST || latch.steps_left == 0 ? LOCK_LOST : result;
}

bool semaphore_request_quickly(const struct agent *agent, uint32_t bucket, uint32_t index)
{
    struct deadline none = {0};
    struct semaphore semaphore;
    struct latch latch;
    bool is_granted;

    if ((GET(*table_bucket(agent->table, bucket)) & BUCKET_OWNER) ||
        semaphore_enter(&latch, agent, bucket, &none) != LATCH_TAKEN)
        return false;
    semaphore_find(&semaphore, &latch, index);
    is_granted = semaphore_take_one(&semaphore, index);
    semaphore_leave(&latch);
    return is_granted;
}

enum latch_result semaphore_claim(const struct agent *agent, uint32_t index,
                                  struct deadline *deadline, int64_t *due_ns)
{
    struct record *record = &agent->table->records[index];
    struct semaphore semaphore;
    struct latch latch;
    enum latch_result entered = semaphore_enter(&latch, agent, bucket_of(agent, index), deadline);
    bool is_back = false;

    *due_ns = NO_DEADLINE;
    if (entered != LATCH_TAKEN)
        return entered;
    if (GET(record->state) == RECORD_WAITING) {
        is_back = GET(record->woken) == WAKE_SKIPPED;
        SET(record->woken, WAKE_NONE);
        semaphore_find(&semaphore, &latch, index);
        is_back &= !semaphore_try_grant(&semaphore, index, due_ns);
    }
    semaphore_leave(&latch);
    if (is_back)
        wait_resume(agent);
    return LATCH_TAKEN;
}

void semaphore_release_locked(struct latch *latch, uint32_t index)
{
    struct semaphore semaphore;

    semaphore_find(&semaphore, latch, index);
    semaphore_remove(&semaphore, index);
}

void semaphore_tidy(const struct agent *agent, uint32_t index)
{
    enum latch_result entered = LATCH_TIMEOUT;
    struct latch latch;

    if (GET(agent->table->records[index].state) != RECORD_CANCELED)
        return;
    while (entered == LATCH_TIMEOUT && !latch_ask_recheck(agent->table, bucket_of(agent, index)))
        entered = enter_for(&latch, agent, index, 0);
    if (entered == LATCH_TAKEN) {
        semaphore_release_locked(&latch, index);
        semaphore_leave(&latch);
    }
}

/* Changes a record's state to CANCELED, without the latch, if it is as expected. Returns the old.
 */
static uint8_t cancel(const struct agent *agent, uint32_t index, uint8_t expected)
{
    /* Releases the guarded work to a repair, or acquires the report from semaphore_wait_break. */
    atomic_compare_exchange_strong(&agent->table->records[index].state, &expected, RECORD_CANCELED);
    return expected;
}

void semaphore_release(const struct agent *agent, uint32_t index)
{
    struct latch latch;
    enum latch_result entered = enter_for(&latch, agent, index, BRIEF_TIMEOUT_MS);

    if (entered == LATCH_TAKEN) {
        semaphore_release_locked(&latch, index);
        semaphore_leave(&latch);
    } else if (entered == LATCH_TIMEOUT) {
        cancel(agent, index, RECORD_GRANTED);
        semaphore_tidy(agent, index);
    }
}

enum lock_result semaphore_withdraw(const struct agent *agent, uint32_t index,
                                    struct blocker *blocker)
{
    struct semaphore semaphore;
    struct latch latch;
    enum latch_result entered = enter_for(&latch, agent, index, BRIEF_TIMEOUT_MS);
    uint8_t state;

    if (entered == LATCH_LOST)
        return LOCK_LOST;
    state = cancel(agent, index, RECORD_WAITING);
    if (entered != LATCH_TAKEN) {
        semaphore_tidy(agent, index);
    } else {
        if (state == RECORD_WAITING) {
            semaphore_find(&semaphore, &latch, index);
            find_blocker(&semaphore, index, blocker);
            semaphore_remove(&semaphore, index);
        }
        semaphore_leave(&latch);
    }
    if (state == RECORD_WAITING)
        return LOCK_CANCELED;
    return state == RECORD_GRANTED ? LOCK_GRANTED : LOCK_DEADLOCK;
}

/* One of the two records holds the permit at every moment, and the reaper frees both. */
bool semaphore_move_record(const struct agent *agent, uint32_t from, uint32_t to)
{
    struct record *records = agent->table->records;
    const struct semaphore_record *old = semaphore_record(&records[from]);
    struct semaphore_record *new = semaphore_record(&records[to]);
    struct semaphore semaphore;
    struct latch latch;

    record_fill(&records[to], record_key(&records[from]), MODE_PERMIT);
    SET(new->name, GET(old->name));
    SET(new->since_s, GET(old->since_s));
    SET(new->permit, GET(old->permit));
    SET(new->last_allowed, GET(old->last_allowed));
    if (enter_for(&latch, agent, from, BRIEF_TIMEOUT_MS) != LATCH_TAKEN)
        return false;
    semaphore_find(&semaphore, &latch, from);
    if (GET(old->state) == RECORD_GRANTED) {
        RELEASE(new->state, RECORD_GRANTED); /* after the key, for the reaper */
        gap_replace(&semaphore, from, to);
        record_reset(&records[from], from);
    } else {
        semaphore_remove(&semaphore, from);
    }
    semaphore_leave(&latch);
    return latch.steps_left > 0;
}

bool semaphore_move_name(const struct agent *agent, uint32_t index, uint32_t first_moved,
                         uint32_t *cells)
{
    struct latch latch;

    if (enter_for(&latch, agent, index, BRIEF_TIMEOUT_MS) != LATCH_TAKEN)
        return false;
    move_name_locked(&latch, index, first_moved, cells);
    semaphore_leave(&latch);
    return true;
}
