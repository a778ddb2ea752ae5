#include "shm/semaphore/grant.h"

#include "shm/core/chunk.h"
#include "shm/lock/late.h"
#include "shm/semaphore/gap.h"

/* One walk of the queue. */
struct walk {
    uint32_t floor;
    uint32_t highest_limit; /* of the waiters that were visited */
    int64_t due_ns;
    bool has_skipped;
};

/* The number after the last permit that a request would take from floor on, or 0 if too few are. */
static uint32_t reach_of(const struct semaphore *semaphore, const struct semaphore_record *request,
                         uint32_t floor)
{
    uint32_t limit = semaphore_record_limit(request);
    uint32_t wanted = GET(request->count);

    while (floor < limit && wanted <= limit - floor && semaphore->latch->steps_left > 0) {
        struct gap gap = gap_from(semaphore, floor);

        if (wanted <= gap.end - gap.start)
            return gap.start + wanted <= limit ? gap.start + wanted : 0;
        wanted -= gap.end - gap.start;
        floor = gap.end;
    }
    return 0;
}

static void visit(const struct semaphore *semaphore, struct semaphore_record *waiter,
                  struct walk *walk, int64_t now_ns)
{
    uint32_t slot = GET(waiter->slot);
    int64_t silent_ns = late_silent_from(semaphore->latch->table, slot, now_ns);
    uint32_t reach;

    if (silent_ns <= now_ns) {
        SET(waiter->woken, WAKE_SKIPPED);
        latch_wake_later(semaphore->latch, slot); /* so that it returns as soon as it can run */
        walk->has_skipped = true;
        return;
    }
    walk->due_ns = earlier(walk->due_ns, silent_ns);
    reach = reach_of(semaphore, waiter, walk->floor);
    if (reach != 0 && GET(waiter->woken) == WAKE_NONE) {
        SET(waiter->woken, WAKE_SENT);
        latch_wake_later(semaphore->latch, slot);
    }
    if (reach == 0)
        reach = semaphore_record_limit(waiter);
    if (reach > walk->floor)
        walk->floor = reach;
}

/* Walks the waiters ahead of stop until the floor is at enough. Returns the next one, or 0. */
static uint32_t walk_queue(const struct semaphore *semaphore, uint32_t stop, uint32_t enough,
                           struct walk *walk)
{
    uint32_t index = semaphore->requests;
    int64_t now_ns = index != stop ? clock_now_ns() : 0;

    *walk = (struct walk){.due_ns = NO_DEADLINE};
    while (index != 0 && index != stop && walk->floor < enough) {
        struct semaphore_record *waiter = semaphore_at(semaphore, index);

        if (GET(waiter->state) == RECORD_WAITING && GET(waiter->woken) != WAKE_SKIPPED)
            visit(semaphore, waiter, walk, now_ns);
        if (semaphore_record_limit(waiter) > walk->highest_limit)
            walk->highest_limit = semaphore_record_limit(waiter);
        index = GET(waiter->next);
    }
    return index;
}

/* The bound on the limits ends the walk at the first blocked waiter, if all have the same limit. */
void semaphore_pass(struct semaphore *semaphore)
{
    struct semaphore_record *first;
    struct walk walk;

    if (semaphore->requests == 0)
        return;
    first = semaphore_at(semaphore, semaphore->requests);
    if (walk_queue(semaphore, 0, GET(first->summary), &walk) == 0)
        SET(first->summary, walk.highest_limit);
}

static inline void take_permit(struct semaphore *semaphore, uint32_t index, struct gap gap)
{
    struct semaphore_record *record = semaphore_known(semaphore, index);

    SET(record->mode, MODE_PERMIT);
    RELEASE(record->state, RECORD_GRANTED); /* after the key, for the reaper */
    gap_fill(semaphore, index, gap);
}

/*
 * The permits are linked one by one. A request for several is named in slot.wait_record meanwhile,
 * so if the session is killed the reaper takes them all back, even if hf_keep_fd keeps its holds.
 */
static void take_permits(struct semaphore *semaphore, uint32_t index, uint32_t floor)
{
    while (index != 0) {
        const struct semaphore_record *record = semaphore_at(semaphore, index);
        struct gap gap = gap_from(semaphore, floor);

        if (semaphore->latch->steps_left == 0)
            return;
        take_permit(semaphore, index, gap);
        floor = gap.start + 1;
        index = GET(record->sibling);
    }
}

bool semaphore_take_one(struct semaphore *semaphore, uint32_t index)
{
    struct gap gap = gap_from(semaphore, 0);

    if (semaphore->requests != 0 || semaphore->latch->steps_left == 0 ||
        gap.start >= semaphore_record_limit(semaphore_known(semaphore, index)))
        return false;
    take_permit(semaphore, index, gap);
    return true;
}

/* It takes just what a pass has reserved for it, so those behind it need no new pass. */
bool semaphore_try_grant(struct semaphore *semaphore, uint32_t index, int64_t *due_ns)
{
    const struct semaphore_record *request = semaphore_at(semaphore, index);
    struct slot *slot = semaphore->latch->agent->slot;
    struct walk walk = {.due_ns = NO_DEADLINE};
    bool is_granted;

    if (semaphore->requests != 0)
        walk_queue(semaphore, index, semaphore_record_limit(request), &walk);
    is_granted = reach_of(semaphore, request, walk.floor) != 0;
    if (is_granted && GET(request->state) == RECORD_WAITING) {
        semaphore_unlink(semaphore, index);
        take_permits(semaphore, index, walk.floor);
    } else if (is_granted) {
        SET(slot->wait_record, GET(request->sibling) != 0 ? index : 0);
        IN_CASE_OF_DEATH();
        take_permits(semaphore, index, walk.floor);
        IN_CASE_OF_DEATH();
        SET(slot->wait_record, 0);
    }
    if (walk.has_skipped)
        semaphore_pass(semaphore);
    *due_ns = walk.due_ns;
    return is_granted;
}

bool semaphore_has_room(const struct semaphore *semaphore, uint32_t index)
{
    return reach_of(semaphore, semaphore_at(semaphore, index), 0) != 0;
}

void semaphore_enqueue(struct semaphore *semaphore, uint32_t index)
{
    struct semaphore_record *request = semaphore_at(semaphore, index);
    struct semaphore_record *first;

    SET(request->mode, MODE_REQUEST);
    SET(request->woken, WAKE_NONE);
    RELEASE(request->state, RECORD_WAITING); /* after the key and the notes, for the reaper */
    semaphore_link(semaphore, index, 0);
    first = semaphore_at(semaphore, semaphore->requests);
    if (GET(first->summary) < semaphore_record_limit(request))
        SET(first->summary, semaphore_record_limit(request));
}

void semaphore_remove(struct semaphore *semaphore, uint32_t index)
{
    struct record *record = &semaphore->records[index];

    if (GET(record->state) == RECORD_FREE)
        return;
    SET(record->state, RECORD_CANCELED); /* so that it is not taken for a lost hold meanwhile */
    IN_CASE_OF_DEATH();
    if (semaphore_list_has(semaphore, index)) {
        if (GET(record->mode) == MODE_PERMIT)
            gap_vacate(semaphore, index);
        else
            semaphore_unlink(semaphore, index);
    }
    record_reset(record, index);
    if (semaphore->requests != 0)
        semaphore_pass(semaphore);
}
