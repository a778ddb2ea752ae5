/*
 * The grant pass runs under the bucket's latch whenever something may have left a waiter's way. It
 * visits the key's waiters in the order of their tickets. A waiter is blocked if it conflicts with
 * a hold, or with an earlier waiter that goes on waiting. One that is not blocked gets the lock in
 * one of three ways:
 *
 *   lazily    It is woken, and new requests may overtake it until it runs, max_overtakes times at
 *             most. Only a release or a claim does this, and only if the first such waiter has
 *             not just queued. It keeps the key from lying idle for as long as a wake-up takes.
 *   reserved  It is woken, and nobody may overtake it. It grants itself in lock_claim, so that a
 *             stopped process never becomes a holder. See late.h.
 *   directly  The pass makes it a holder. This is for a waiter of release 0.1, for one that still
 *             spins, and for all if claim_timeout is off.
 *
 * In the first two cases it is still a waiter, and blocks the later ones that conflict with it.
 * A pass that may be lazy is called lazy, and any other strict.
 *
 * All waiters of a list want the same mode, so what blocks one blocks those behind it too, and the
 * pass leaves the list there. Its cost therefore depends on how many it wakes, and not on how many
 * wait. It can be repeated at any point, which is how a repair finishes a dead process's pass.
 * Nested sessions keep this true by queueing ahead of whoever their ancestors block: see
 * ancestor.h.
 */
#include "shm/lock/grant.h"

#include "shm/core/chunk.h"
#include "shm/lock/ancestor.h"
#include "shm/lock/blocker.h"
#include "shm/lock/late.h"

/* Turns a list's fast holds into ordinary ones, and unlinks its cached locks. */
static void close_list(struct queue *queue, unsigned mode)
{
    uint32_t end = queue_first_waiter(queue, mode);

    for (uint32_t index = queue->first[mode], next; index != 0 && index != end; index = next) {
        struct record *record = queue_record(queue, index);
        uint8_t state = GET(record->state);

        next = GET(record->next);
        /* Acquires what the session did under the lock, from lock_leave_cached. */
        while ((state == RECORD_FAST || state == RECORD_CACHED) &&
               !atomic_compare_exchange_weak_explicit(
                   &record->state, &state, state == RECORD_FAST ? RECORD_GRANTED : RECORD_CANCELED,
                   memory_order_acquire, memory_order_relaxed))
            ;
        if (state == RECORD_CACHED)
            queue_remove(queue, index);
    }
    if (queue->first[mode] != 0)
        SET(queue_record(queue, queue->first[mode])->open, 0);
}

void grant_close(struct queue *queue, unsigned mode)
{
    for (unsigned modes = conflict_among(mode, queue->modes); modes != 0; modes &= modes - 1)
        if (GET(queue_record(queue, queue->first[mode_lowest(modes)])->open))
            close_list(queue, mode_lowest(modes));
}

static bool can_be_overtaken(const struct queue *queue, const struct record *waiter)
{
    uint32_t limit = GET(queue->latch->table->header->tunables.max_overtakes);

    return GET(waiter->overtakes) < (limit < MAX_OVERTAKES_LIMIT ? limit : MAX_OVERTAKES_LIMIT);
}

/* Counts an overtake against the oldest waiter, if that was woken lazily and has some to spare. */
static bool try_overtake(struct queue *queue)
{
    struct record *oldest = queue_record(queue, blocker_oldest_waiter(queue, ALL_MODES));

    if (!GET(oldest->woken) || !can_be_overtaken(queue, oldest))
        return false;
    SET(oldest->overtakes, (uint16_t)(GET(oldest->overtakes) + 1));
    return true;
}

/* Whether a new request and a waiter are each blocked by what the other's session holds. */
static bool is_mutual(const struct queue *queue, struct contender request, unsigned held,
                      const struct record *waiter)
{
    uint32_t other = GET(waiter->slot);

    return conflict_among(request.mode, GET(waiter->held)) &&
           conflict_among(record_mode(queue->latch, waiter), held) &&
           GET(waiter->state) == RECORD_WAITING &&
           conflict_with_holder(queue->ties, other, request.slot) &&
           conflict_with_holder(queue->ties, request.slot, other);
}

enum verdict grant_judge(struct queue *queue, struct contender request, unsigned held,
                         uint32_t *ahead_of)
{
    unsigned conflicts = conflict_among(request.mode, queue->modes);
    bool is_nested;
    uint32_t rival;
    bool is_held;

    *ahead_of = 0;
    if (conflicts == 0)
        return VERDICT_CLEAR;
    is_nested = ancestor_matters(request);
    is_held = blocker_holder(queue, request.mode, request.slot) != 0;
    rival = blocker_waiter(queue, request.mode, UINT64_MAX);
    /*
     * The fast path stays closed beside a skipped waiter, which may return at any time. It does so
     * beside an ancestor's conflicting hold too, where only the latch may decide who comes in.
     */
    if (!is_held && rival == 0)
        return !is_nested && queue_oldest_waiter(queue, conflicts) == 0 ? VERDICT_CLEAR
                                                                        : VERDICT_OVERTAKE;
    if (held != 0 || is_nested) {
        struct precedence precedence = ancestor_precedence(queue, request, held);

        *ahead_of = precedence.queue_before;
        if (*ahead_of != 0 && is_mutual(queue, request, held, queue_record(queue, *ahead_of)))
            return VERDICT_DEADLOCK;
        if (!is_held && precedence_overtakes(queue, &precedence, rival))
            return VERDICT_OVERTAKE;
    }
    return !is_held && try_overtake(queue) ? VERDICT_OVERTAKE : VERDICT_QUEUE;
}

bool grant_waiter(struct queue *queue, uint32_t index)
{
    struct record *waiter = queue_record(queue, index);
    unsigned mode = record_mode(queue->latch, waiter);
    uint32_t first_waiter = queue_first_waiter(queue, mode);
    uint8_t waiting = RECORD_WAITING;

    /* A list has its holders first, so it must get ahead of the waiters that are before it. */
    if (index != first_waiter)
        queue_move_waiter(queue, index, first_waiter);
    SET(waiter->marked, queue->first[MODE_MARK] != 0);
    SET(waiter->woken_ms, 0); /* its hold is not timed; see end_timing in lock.c */
    /* Releases what earlier holders did, to the waiter's load of its state. */
    if (!atomic_compare_exchange_strong_explicit(&waiter->state, &waiting, RECORD_GRANTED,
                                                 memory_order_release, memory_order_relaxed)) {
        queue_remove(queue, index);
        return false;
    }
    SET(queue_record(queue, queue->first[mode])->first_waiter, GET(waiter->next));
    return true;
}

/*
 * Whether new requests may use the key while this waiter is on its way. A waiter that is not asleep
 * may have been preempted, so only one that has just queued is assumed to be running.
 */
static bool can_be_woken_lazily(const struct queue *queue, const struct record *waiter)
{
    const struct table *table = queue->latch->table;
    uint32_t slot = GET(waiter->slot);

    return !GET(waiter->eager) && GET(waiter->state) == RECORD_WAITING &&
           slot < table->slot_count && can_be_overtaken(queue, waiter) &&
           (GET(waiter->woken) || GET(table->slots[slot].asleep) ||
            !late_has_just_run(&table->slots[slot], clock_now_ns()));
}

bool grant_is_near(const struct queue *queue, unsigned mode)
{
    const struct table *table = queue->latch->table;
    uint32_t oldest = blocker_oldest_waiter(queue, ALL_MODES);
    uint32_t own = queue->latch->agent->index;
    const struct record *waiter;
    uint32_t holder;
    uint32_t slot;

    if (oldest == 0)
        return false;
    waiter = queue_record(queue, oldest);
    holder = blocker_holder(queue, mode, own);
    /* A reader among readers is kept out only until they leave, and the waiting writer is woken. */
    if (holder == 0)
        holder = blocker_holder(queue, record_mode(queue->latch, waiter), GET(waiter->slot));
    slot = holder != 0 ? GET(queue_record(queue, holder)->slot) : own;
    return slot != own && slot < table->slot_count && !GET(table->slots[slot].asleep) &&
           can_be_woken_lazily(queue, waiter);
}

/*
 * The exception to leaving a list at its first blocked waiter. The blocking holder may itself wait
 * further back in that list, if the deadlock detector has reordered it, and its own holds are not
 * in its way. Returns its request, if that can be granted.
 */
static uint32_t blocker_behind(struct queue *queue, uint32_t blocked, uint32_t holder)
{
    const struct table *table = queue->latch->table;
    const struct record *waiter = queue_record(queue, blocked);
    unsigned mode = record_mode(queue->latch, waiter);
    uint32_t slot = GET(queue_record(queue, holder)->slot);
    uint32_t index = GET(waiter->next);
    uint32_t awaited;

    if (index == 0 || conflict_among(mode, mode_bit(mode)) || slot >= table->slot_count)
        return 0;
    /* A session that has just been granted still names that record, and waits for nothing. */
    awaited = GET(table->slots[slot].wait_record);
    if (awaited == 0 || awaited == holder ||
        GET(table->slots[slot].wait_bucket) != queue->latch->bucket ||
        blocker_holder(queue, mode, slot) != 0)
        return 0;
    while (index != 0 && GET(queue_record(queue, index)->slot) != slot)
        index = GET(queue_record(queue, index)->next);
    if (index != 0 && blocker_waiter(queue, mode, GET(queue_record(queue, index)->ticket)) != 0)
        return 0;
    return index;
}

enum handoff {
    HANDOFF_STRICT,
    HANDOFF_LAZY,
};

/* One walk of a key's waiters, in the order of their tickets. */
struct pass {
    struct queue *queue;
    struct queue_walk walk;
    enum handoff handoff;
    unsigned freed; /* only waiters that conflict with one of these modes can have been unblocked */
    unsigned ahead; /* the modes of earlier waiters that go on waiting */
    bool has_woken_lazily;
    int64_t now_ns; /* 0 until it is needed */
};

static int64_t pass_time_ns(struct pass *pass)
{
    if (pass->now_ns == 0)
        pass->now_ns = clock_now_ns();
    return pass->now_ns;
}

/* Tells a waiter to come for the lock. False if it has been told already. */
static bool wake(struct pass *pass, struct record *waiter)
{
    if (GET(waiter->woken))
        return false;
    SET(waiter->woken_ms, late_stamp(pass_time_ns(pass)));
    SET(waiter->woken, WAKE_SENT);
    latch_wake_later(pass->queue->latch, GET(waiter->slot));
    return true;
}

/* Lets a waiter that nothing blocks have the lock. False if the pass must start again, strictly. */
static bool hand_over(struct pass *pass, uint32_t index, unsigned mode)
{
    struct queue *queue = pass->queue;
    struct record *waiter = queue_record(queue, index);
    uint32_t slot = GET(waiter->slot);
    bool is_new;

    if (pass->has_woken_lazily ||
        (pass->handoff == HANDOFF_LAZY && pass->ahead == 0 && can_be_woken_lazily(queue, waiter))) {
        if (GET(waiter->eager))
            return false;
        pass->has_woken_lazily = true;
        is_new = wake(pass, waiter);
    } else if (late_applies_to(queue->latch->table, slot) &&
               !late_has_just_run(&queue->latch->table->slots[slot], pass_time_ns(pass))) {
        pass->handoff = HANDOFF_STRICT;
        is_new = !grant_is_reserved(waiter);
        SET(waiter->overtakes, MAX_OVERTAKES_LIMIT);
        wake(pass, waiter);
    } else {
        pass->handoff = HANDOFF_STRICT;
        if (grant_waiter(queue, index))
            latch_wake_later(queue->latch, slot);
        return true;
    }
    /*
     * An earlier pass woke this waiter and those behind it, and the release cannot have unblocked
     * more of them. Going on would make each of a crowd of readers visit all that have yet to run.
     */
    if (!is_new && !conflict_among(mode, pass->freed))
        pass->walk.modes &= ~mode_bit(mode);
    pass->ahead |= mode_bit(mode);
    return true;
}

/* Leaves a waiter waiting. False if the pass must start again, strictly. */
static bool hold_back(struct pass *pass, uint32_t index, unsigned mode, uint32_t holder)
{
    struct queue *queue = pass->queue;
    uint32_t blocker = holder != 0 ? blocker_behind(queue, index, holder) : 0;

    if (blocker != 0) {
        queue_move_waiter(queue, blocker, index);
        return false;
    }
    /* The hold has been released, but its session may have stopped before asking for a recheck. */
    if (holder != 0 && GET(queue_record(queue, holder)->state) == RECORD_CANCELED)
        latch_ask_recheck(queue->latch->table, queue->latch->bucket);
    pass->walk.modes &= ~mode_bit(mode);
    pass->ahead |= mode_bit(mode);
    return true;
}

/* False if the pass must start again, strictly. */
static bool try_pass(struct queue *queue, enum handoff handoff, unsigned freed)
{
    struct pass pass = {.queue = queue, .handoff = handoff, .freed = freed};
    bool goes_on = true;

    queue_walk_start(&pass.walk, queue, ALL_MODES);
    for (uint32_t index; goes_on && (index = queue_walk_next(&pass.walk, queue)) != 0;) {
        const struct record *waiter = queue_record(queue, index);
        unsigned mode = record_mode(queue->latch, waiter);
        uint32_t holder;

        if (GET(waiter->state) == RECORD_CANCELED)
            queue_remove(queue, index);
        else if (record_is_skipped(waiter))
            continue;
        else if (conflict_among(mode, pass.ahead))
            goes_on = hold_back(&pass, index, mode, 0);
        else if ((holder = blocker_holder(queue, mode, GET(waiter->slot))) != 0)
            goes_on = hold_back(&pass, index, mode, holder);
        else
            goes_on = hand_over(&pass, index, mode);
    }
    return goes_on;
}

void grant_pass(struct queue *queue)
{
    while (!try_pass(queue, HANDOFF_STRICT, ALL_MODES))
        ;
}

void grant_pass_lazily(struct queue *queue, unsigned mode)
{
    /* A lazy pass of release 0.1 wakes two waiters, and leaves the rest to the first that runs. */
    unsigned freed = table_may_have_old_library(queue->latch->table) ? ALL_MODES : mode_bit(mode);

    if (!try_pass(queue, HANDOFF_LAZY, freed))
        grant_pass(queue);
}
