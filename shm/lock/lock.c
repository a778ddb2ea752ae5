#include "shm/lock/lock.h"

#include "shm/core/chunk.h"
#include "shm/core/liveness.h"
#include "shm/lock/ancestor.h"
#include "shm/lock/blocker.h"
#include "shm/lock/bucket.h"
#include "shm/lock/grant.h"
#include "shm/lock/late.h"
#include "shm/lock/prefault.h"
#include "shm/lock/wait.h"

enum {
    /* Long enough for an owner that was only preempted, after which a repair is the cheaper wait.
     */
    RELEASE_TIMEOUT_MS = 10,
    /* About twice what it takes to wake a process when a processor is free. */
    LONG_HOLD_US = 50,
};

static uint32_t bucket_of(const struct agent *agent, uint32_t index)
{
    return key_bucket(agent->table, record_key(&agent->table->records[index]));
}

/*
 * A CANCELED record may be linked or not, since whoever was removing it may have died. After a
 * repair it is not.
 */
static void settle_canceled(struct latch *latch, uint32_t index)
{
    struct record *record = latch_record(latch, index);

    if (GET(record->state) == RECORD_CANCELED) {
        bucket_repair(latch);
        record_reset(record, index);
    }
}

static void describe(struct queue *queue, uint32_t index, bool waits, struct blocker *blocker)
{
    const struct record *record = queue_record(queue, index);

    blocker->slot = GET(record->slot);
    if (!slot_identify(queue->latch->table, blocker->slot, &blocker->who))
        blocker->who.session = 0;
    blocker->since_s = GET(record->since_s);
    blocker->mode = (uint8_t)record_mode(queue->latch, record);
    blocker->held = GET(record->held);
    blocker->waits = waits;
}

static void find_blocker(struct queue *queue, struct contender request, struct blocker *blocker)
{
    uint32_t found = blocker_first(queue, request);

    if (found != 0)
        describe(queue, found, found != blocker_holder(queue, request.mode, request.slot), blocker);
}

/*
 * Takes out of a blocked request's way what need not be there: waiters that are late, or a CANCELED
 * record whose session was stopped or killed before it could ask for a recheck. If this returns
 * true the queue is stale, and the request must be judged again. Else *due_ns is when to try next.
 */
static bool clear_the_way(struct queue *queue, struct contender request, int64_t *due_ns)
{
    uint32_t blocker = blocker_first(queue, request);

    if (blocker != 0 && GET(queue_record(queue, blocker)->state) == RECORD_CANCELED) {
        bucket_repair(queue->latch);
        return true;
    }
    if (!late_skip_waiters(queue, due_ns))
        return false;
    grant_pass(queue);
    return true;
}

static uint32_t count_ahead(const struct queue *queue, uint32_t waiter)
{
    struct queue_walk walk;
    uint32_t count = 0;

    queue_walk_start(&walk, queue, ALL_MODES);
    while (count < WAITERS_COUNTED && queue_walk_next(&walk, queue) != waiter)
        count++;
    return count;
}

static enum lock_result grant_now(struct queue *queue, const struct lock_request *request,
                                  enum verdict verdict)
{
    struct record *record = queue_record(queue, request->record);
    bool shared = queue->first[record_mode(queue->latch, record)] != 0;
    bool fast = verdict == VERDICT_CLEAR && (request->caching == CACHE_ALWAYS ||
                                             (request->caching == CACHE_IF_SHARED && shared));

    SET(record->marked, queue->first[MODE_MARK] != 0);
    RELEASE(record->state, fast ? RECORD_FAST : RECORD_GRANTED); /* after the key, for the reaper */
    queue_add_holder(queue, request->record);
    return fast ? LOCK_FAST : LOCK_GRANTED;
}

static void enqueue(struct queue *queue, const struct lock_request *request, uint32_t ahead_of)
{
    struct record *record = queue_record(queue, request->record);
    struct slot *slot = queue->latch->agent->slot;
    int64_t now_ns = clock_now_ns();

    SET(slot->wait_record, request->record);
    SET(slot->wait_bucket, request->bucket);
    SET(record->held, (uint8_t)request->held);
    SET(record->eager, request->eager);
    SET(record->woken, WAKE_NONE);
    SET(record->woken_ms, late_stamp(now_ns)); /* release 0.1 wakes it without noting the time */
    SET(record->overtakes, 0);
    RELEASE(record->state, RECORD_WAITING); /* after the key and the notes, for the reaper */
    queue_add_waiter(queue, request->record, ahead_of);
    wait_begin(queue->latch->agent, request->holds_locks, now_ns);
}

/* Brings *due_ns forward if the session's own waiter is nested and must poll. */
static void plan_poll(const struct queue *queue, const struct record *waiter, int64_t *due_ns)
{
    if (queue->ties != NULL && nest_is_tied(queue->ties, queue->latch->agent->index))
        *due_ns = earlier(*due_ns, ancestor_poll_time(queue, record_contender(queue->latch, waiter),
                                                      GET(waiter->held)));
}

static enum lock_result decide(struct latch *latch, const struct lock_request *request,
                               struct blocker *blocker)
{
    const struct record *record = latch_record(latch, request->record);
    unsigned mode = record_mode(latch, record);
    struct contender asking = {.ticket = UINT64_MAX,
                               .ties = conflict_ties(latch->table, record_key(record)),
                               .slot = latch->agent->index,
                               .mode = (uint8_t)mode};
    struct queue queue;
    enum verdict verdict;
    uint32_t first;
    uint32_t ahead_of;

    do {
        queue_of_record(&queue, latch, record);
        grant_close(&queue, mode);
        verdict = grant_judge(&queue, asking, request->held, &ahead_of);
        if (verdict == VERDICT_CLEAR || verdict == VERDICT_OVERTAKE)
            return grant_now(&queue, request, verdict);
        if (request->may_spin && ahead_of == 0 && grant_is_near(&queue, mode))
            return LOCK_SOON;
    } while (clear_the_way(&queue, asking, &blocker->due_ns));
    if (!request->may_wait) {
        find_blocker(&queue, asking, blocker);
        return LOCK_BUSY;
    }
    if (verdict == VERDICT_DEADLOCK) {
        /* There is no deadlock with a session that has died and is not yet reaped. */
        describe(&queue, ahead_of, true, blocker);
        if (blocker->who.session != 0 && blocker->who.state == SLOT_LIVE &&
            !liveness_is_dead(latch->agent, blocker->who.session))
            return LOCK_DEADLOCK;
        blocker->who.session = 0;
    }
    enqueue(&queue, request, ahead_of);
    first = blocker_first(&queue, record_contender(latch, record));
    blocker->slot = first != 0 ? GET(queue_record(&queue, first)->slot) : 0;
    plan_poll(&queue, record, &blocker->due_ns);
    blocker->waiters_ahead = blocker_oldest_waiter(&queue, ALL_MODES) != request->record;
    return LOCK_QUEUED;
}

enum lock_result lock_request(const struct agent *agent, const struct lock_request *request,
                              struct deadline *deadline, struct blocker *blocker)
{
    struct latch latch;
    enum latch_result entered;
    enum lock_result result;

    entered = prefault_enter(&latch, agent, request->bucket, deadline);
    if (entered != LATCH_TAKEN)
        return entered == LATCH_TIMEOUT    ? LOCK_TIMEOUT
               : entered == LATCH_CANCELED ? LOCK_CANCELED
                                           : LOCK_LOST;
    result = decide(&latch, request, blocker);
    bucket_leave(&latch);
    return latch.steps_left > 0 ? result : LOCK_LOST;
}

static uint32_t now_us(void)
{
    return (uint32_t)(clock_now_ns() / 1000);
}

/*
 * Whether a hold that ends was long.
 *
 * Overtaking fills the time that a wake-up takes. Where holds are longer than that, it gains little
 * and costs the waiter a whole hold, so a long hold is followed by a strict pass. A hold is timed
 * from its claim, in record.woken_ms, where 0 means that it is not. That field may also be left
 * over from an earlier wait, but either kind of pass is right.
 */
static bool end_timing(struct record *hold)
{
    /* A cluster key's hold has its term there. */
    uint32_t claimed_us = key_is_cluster(record_key(hold)) ? 0 : GET(hold->woken_ms);

    if (claimed_us == 0)
        return false;
    SET(hold->woken_ms, 0);
    return now_us() - claimed_us >= LONG_HOLD_US;
}

/* Makes a holder of the session's own waiter, which nothing blocks. */
static void take(struct queue *queue, uint32_t index, bool was_reserved)
{
    struct record *record = queue_record(queue, index);
    /* One that several have overtaken has shown that holds are short. */
    bool is_timed = was_reserved || GET(record->overtakes) <= 1;

    /*
     * The pass that reserved the key has seen to the other waiters as well, but for this session's
     * descendants: its request was in their way, and its hold is not.
     */
    if (!grant_waiter(queue, index) || nest_has_children(queue->latch->agent->slot))
        grant_pass(queue);
    else if (!was_reserved)
        grant_pass_lazily(queue, record_mode(queue->latch, record));
    if (is_timed && !key_is_cluster(record_key(record)) && GET(record->state) == RECORD_GRANTED &&
        queue_oldest_waiter(queue, ALL_MODES) != 0)
        SET(record->woken_ms, now_us());
}

static void claim(struct latch *latch, uint32_t index, int64_t *due_ns)
{
    struct record *record = latch_record(latch, index);
    bool was_reserved = grant_is_reserved(record);
    struct queue queue;

    SET(record->woken, WAKE_NONE);
    while (GET(record->state) == RECORD_WAITING) {
        struct contender request = record_contender(latch, record);

        queue_of_record(&queue, latch, record);
        if (blocker_first(&queue, request) == 0 ||
            (ancestor_matters(request) &&
             ancestor_allows_grant(&queue, request, GET(record->held)))) {
            take(&queue, index, was_reserved);
            return;
        }
        if (!clear_the_way(&queue, request, due_ns)) {
            grant_pass(&queue);
            plan_poll(&queue, record, due_ns);
            return;
        }
    }
}

enum latch_result lock_claim(const struct agent *agent, uint32_t index, struct deadline *deadline,
                             int64_t *due_ns)
{
    struct record *record = &agent->table->records[index];
    uint32_t bucket = bucket_of(agent, index);
    struct latch latch;
    enum latch_result entered;
    bool was_skipped;

    *due_ns = NO_DEADLINE;
    entered = prefault_enter(&latch, agent, bucket, deadline);
    if (entered != LATCH_TAKEN)
        return entered;
    was_skipped = record_is_skipped(record);
    claim(&latch, index, due_ns);
    bucket_leave(&latch);
    if (was_skipped && GET(record->state) == RECORD_WAITING)
        wait_resume(agent);
    return LATCH_TAKEN;
}

void lock_release_locked(struct latch *latch, uint32_t index)
{
    struct record *record = latch_record(latch, index);
    uint8_t state = GET(record->state);
    struct queue queue;

    if (state == RECORD_CANCELED) {
        settle_canceled(latch, index);
    } else if (state != RECORD_FREE) {
        unsigned mode = record_mode(latch, record);
        bool is_strict = end_timing(record) || state == RECORD_WAITING;

        queue_of_record(&queue, latch, record);
        queue_remove(&queue, index);
        if (queue.modes != 0 && is_strict)
            grant_pass(&queue);
        else if (queue.modes != 0)
            grant_pass_lazily(&queue, mode);
    }
}

/* Gets a CANCELED record out of its bucket, or has the owner of the latch do it. */
static void lock_discard(const struct agent *agent, uint32_t index)
{
    uint32_t bucket = bucket_of(agent, index);
    struct latch latch;

    while (!latch_ask_recheck(agent->table, bucket)) {
        struct deadline none = {0};
        enum latch_result entered = bucket_enter(&latch, agent, bucket, &none);

        if (entered == LATCH_TAKEN) {
            settle_canceled(&latch, index);
            bucket_leave(&latch);
        }
        if (entered != LATCH_TIMEOUT)
            return;
    }
}

void lock_tidy(const struct agent *agent, uint32_t index)
{
    if (GET(agent->table->records[index].state) == RECORD_CANCELED)
        lock_discard(agent, index);
}

void lock_release(const struct agent *agent, uint32_t index)
{
    struct deadline deadline = {.timeout_ms = RELEASE_TIMEOUT_MS};
    struct record *record = &agent->table->records[index];
    struct latch latch;
    enum latch_result entered = bucket_enter(&latch, agent, bucket_of(agent, index), &deadline);
    uint8_t state;

    if (entered == LATCH_TAKEN) {
        lock_release_locked(&latch, index);
        bucket_leave(&latch);
    } else if (entered == LATCH_TIMEOUT) {
        /* Releases the guarded work to drop_canceled. */
        state = GET(record->state);
        while (state != RECORD_FREE &&
               !atomic_compare_exchange_weak_explicit(&record->state, &state, RECORD_CANCELED,
                                                      memory_order_release, memory_order_relaxed))
            ;
        lock_discard(agent, index);
    }
}

enum lock_result lock_withdraw(const struct agent *agent, uint32_t index, struct blocker *blocker)
{
    struct deadline deadline = {.timeout_ms = RELEASE_TIMEOUT_MS};
    struct record *record = &agent->table->records[index];
    struct latch latch;
    enum latch_result entered = bucket_enter(&latch, agent, bucket_of(agent, index), &deadline);
    uint8_t state = RECORD_WAITING;
    struct queue queue;

    if (entered == LATCH_LOST)
        return LOCK_LOST;
    /* Races the CAS in grant_waiter and in wait_break, and acquires from them if it loses. */
    if (atomic_compare_exchange_strong(&record->state, &state, RECORD_CANCELED)) {
        if (entered == LATCH_TAKEN) {
            queue_of_record(&queue, &latch, record);
            find_blocker(&queue, record_contender(&latch, record), blocker);
            blocker->waiters_ahead = count_ahead(&queue, index);
            queue_remove(&queue, index);
            grant_pass(&queue);
        } else {
            lock_discard(agent, index);
        }
    }
    if (entered == LATCH_TAKEN)
        bucket_leave(&latch);
    return state == RECORD_WAITING   ? LOCK_CANCELED
           : state == RECORD_GRANTED ? LOCK_GRANTED
                                     : LOCK_DEADLOCK;
}
