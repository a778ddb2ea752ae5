/* hf_sem_acquire. A first permit in an empty bucket takes one CAS, as a lock does. */
#include "client/lock/async.h"
#include "client/lock/noting.h"
#include "client/lock/sleep.h"
#include "client/semaphore/result.h"
#include "shm/semaphore/peek.h"
#include "shm/semaphore/wait.h"

#include <errno.h>

#define ACQUIRE_FLAGS (HF_SESSION | HF_INTERRUPTIBLE | HF_ASYNC)

/* A request that may not wait still outwaits a latch's owner that was only preempted. */
enum {
    TRY_LATCH_MS = 250
};

static hf_status open_semaphores(hf_session *s)
{
    int error = annex_open(&s->table, ANNEX_SEMAPHORES);

    if (error == -EPROTONOSUPPORT)
        return fail(s, HF_VERSION,
                    "the daemon has no semaphores: upgrade holdfastd to release 0.2 or later, and "
                    "restart it");
    return error == 0 ? HF_OK : fail_backing(s, error);
}

/* Takes a free entry for one more permit of a request, and puts it ahead of the others. */
ALWAYS_INLINE struct entry *add_entry(hf_session *s, struct named_key key, uint32_t limit,
                                      uint32_t count, struct entry *others)
{
    struct entry *entry = pool_take(s, key, MODE_PERMIT);
    struct semaphore_record *record = permit_record(s, entry);

    entry->next = others;
    s->pool.held++;
    SET(record->count, count);
    SET(record->permit, 0);
    SET(record->last_allowed, (uint16_t)(limit - 1));
    SET(record->sibling, others != NULL ? others->record : 0);
    record_stamp(entry_record(s, entry));
    return entry;
}

/* Waits for the reaping of each session of a set that has died. */
static void await_the_dead(hf_session *s, const struct slot_set *set, bool are_waiters)
{
    for (uint32_t word = 0; word * 64 < s->table.slot_count; word++) {
        for (uint64_t bits = set->words[word]; bits != 0; bits &= bits - 1) {
            struct blocker suspect = {.slot = word * 64 + (uint32_t)__builtin_ctzll(bits),
                                      .waits = are_waiters};
            struct reaping_wait wait = {0};
            struct semaphore_member request;

            /* The slot of a dead waiter that is kept stays in use, but its request goes. */
            while (slot_identify(&s->table, suspect.slot, &suspect.who) &&
                   (!are_waiters ||
                    semaphore_peek_waiter(&s->table, GET(s->table.slots[suspect.slot].wait_record),
                                          &request)) &&
                   sleep_for_reaping(s, &suspect, &wait))
                continue;
        }
    }
}

/*
 * A program that has seen a holder die must not be refused because the daemon has yet to see it,
 * and any one holder may be the one. The request is made again even if none is found dead, since
 * the reaper may have finished in the meantime.
 */
static NOINLINE enum lock_result try_past_the_dead(hf_session *s,
                                                   const struct semaphore_request *asked,
                                                   struct deadline *deadline,
                                                   struct blocker *blocker)
{
    struct slot_set holders = {{0}};
    struct slot_set waiters = {{0}};

    if (!semaphore_suspects(&s->agent, asked->record, deadline, &holders, &waiters))
        return LOCK_BUSY;
    await_the_dead(s, &holders, false);
    await_the_dead(s, &waiters, true);
    blocker_clear(blocker);
    *deadline = (struct deadline){.timeout_ms = TRY_LATCH_MS};
    return semaphore_request(&s->agent, asked, deadline, blocker);
}

/* Makes a request whose count entries are filled. */
static NOINLINE hf_status ask(hf_session *s, struct entry *first, const void *name,
                              uint32_t *permits, unsigned flags, int64_t timeout_ms)
{
    struct request request = request_for(s, flags, timeout_ms);
    struct deadline brief = {.timeout_ms = TRY_LATCH_MS};
    struct semaphore_request asked = {.record = first->record,
                                      .bucket = semaphore_bucket_of(&s->table, entry_key(first)),
                                      .may_wait = timeout_ms > 0,
                                      .holds_locks =
                                          s->pool.held > GET(permit_record(s, first)->count)};
    hf_status status = (flags & HF_ASYNC) && asked.may_wait ? async_prepare(s) : HF_OK;
    struct blocker blocker;
    enum lock_result result;

    if (status != HF_OK) {
        permits_return(s, first);
        return status;
    }
    blocker_clear(&blocker);
    result =
        semaphore_request(&s->agent, &asked, asked.may_wait ? &request.deadline : &brief, &blocker);
    if (result == LOCK_BUSY)
        result = try_past_the_dead(s, &asked, &brief, &blocker);
    if (result == LOCK_GRANTED)
        return permits_accept(s, first, request.set, permits);
    request.key = (struct named_key){entry_key(first), name};
    request.mode = MODE_PERMIT;
    request.end_wait = permits_end_wait;
    request.permits = permits;
    if (result != LOCK_QUEUED)
        return permits_refuse(s, &request, first, result, &blocker);
    noting_begin(s, blocker.slot);
    if (flags & HF_ASYNC)
        return async_begin(s, &request, first, blocker.due_ns);
    return permits_end_wait(s, &request, first,
                            sleep_for_lock(s, first, &request.deadline, &blocker));
}

static hf_status check_arguments(hf_session *s, uint32_t limit, uint32_t count, unsigned flags,
                                 int64_t timeout_ms)
{
    if (flags & ~ACQUIRE_FLAGS)
        return fail_flags(s, "hf_sem_acquire", flags & ~ACQUIRE_FLAGS,
                          "HF_SESSION, HF_INTERRUPTIBLE and HF_ASYNC");
    if (limit == 0 || limit > PERMIT_LIMIT)
        return fail(s, HF_INVALID, "the limit is %u: a semaphore has 1 to %d permits", limit,
                    PERMIT_LIMIT);
    if (count == 0 || count > limit)
        return fail(s, HF_INVALID, "the count is %u: ask for 1 to %u permits, which is the limit",
                    count, limit);
    return timeout_ms < 0 ? fail_timeout_value(s, timeout_ms) : HF_OK;
}

static NOINLINE hf_status acquire_general(hf_session *s, hf_key public_key, uint32_t limit,
                                          uint32_t count, uint32_t *permits, unsigned flags,
                                          int64_t timeout_ms)
{
    hf_status status = session_admit(s, GATE_ALL);
    struct entry *first = NULL;
    struct named_key key;

    if (status == HF_OK)
        status = check_arguments(s, limit, count, flags, timeout_ms);
    if (status != HF_OK)
        return status;
    if (!key_convert(s, public_key, &key))
        return fail_key(s, public_key);
    status = open_semaphores(s);
    for (uint32_t taken = 1; status == HF_OK; taken++) {
        status = pool_allow(s);
        if (status == HF_OK)
            status = pool_prepare(s, key_name_length(key.key));
        if (status != HF_OK)
            break;
        first = add_entry(s, key, limit, taken, first);
        if (taken == count)
            return ask(s, first, key.name, permits, flags, timeout_ms);
    }
    permits_return(s, first);
    return status;
}

hf_status hf_sem_acquire(hf_session *s, hf_key public_key, uint32_t limit, uint32_t count,
                         uint32_t *permits, unsigned flags, int64_t timeout_ms)
{
    struct named_key key;
    struct entry *entry;
    uint32_t bucket;

    if (unlikely(s == NULL || count != 1 || limit - 1 >= PERMIT_LIMIT || (flags & ~ACQUIRE_FLAGS) ||
                 timeout_ms < 0 || !session_is_open(s) ||
                 !annex_is_open(&s->table, ANNEX_SEMAPHORES) || !key_convert(s, public_key, &key) ||
                 !pool_is_ready(s, key_name_length(key.key))))
        return acquire_general(s, public_key, limit, count, permits, flags, timeout_ms);
    bucket = semaphore_bucket_of(&s->table, key.key);
    entry = add_entry(s, key, limit, 1, NULL);
    if (!lock_take_solo(&s->agent, table_bucket(&s->table, bucket), bucket, entry_record(s, entry),
                        entry->record, RECORD_GRANTED) &&
        !semaphore_request_quickly(&s->agent, bucket, entry->record))
        return ask(s, entry, key.name, permits, flags, timeout_ms);
    return permits_accept(s, entry, flags & HF_SESSION ? &s->root_locks : s->current_locks,
                          permits);
}
