#include "client/lock/result.h"

#include "client/lock/noting.h"
#include "client/lock/request.h"
#include "shm/lock/mark.h"
#include "shm/lock/nest.h"
#include "shm/lock/wait.h"

hf_status request_fail(hf_session *s, const struct request *request, enum lock_result result,
                       const struct blocker *blocker)
{
    struct counters *counters = &s->agent.slot->counters;
    hf_status status = HF_BUSY;

    if (result == LOCK_LOST || session_is_lost(s))
        return fail_lost(s);
    if (result == LOCK_DEADLOCK) {
        counter_add(&counters->deadlocks, 1);
        status = HF_DEADLOCK;
    } else if (result == LOCK_CANCELED) {
        SET(s->canceled, false);
        counter_add(&counters->cancels, 1);
        status = HF_CANCELED;
    } else if (result == LOCK_TIMEOUT && request->deadline.timeout_ms > 0) {
        counter_add(&counters->timeouts, 1);
        status = HF_TIMEOUT;
    }
    return fail_request(s, status, request->key.key, request->key.name, request->mode,
                        request->deadline.timeout_ms, blocker);
}

/* The flag is set only now, so that a death before the caller has the lock abandons nothing. */
hf_status request_make_robust(hf_session *s, struct entry *entry, bool is_marked)
{
    if (!is_marked && nest_is_awaited(&s->table, s->agent.index))
        is_marked = mark_is_left_by_ancestor(&s->agent, entry->record);
    if (mode_conflicts(entry_mode(entry)) & mode_bit(MODE_SHARE)) {
        SET(entry_record(s, entry)->robust, 1);
        entry->hold.flags |= ENTRY_ROBUST;
    }
    if (!is_marked)
        return HF_OK;
    return fail(s, HF_ABANDONED,
                "the lock was granted, but an earlier holder died or gave up while holding it: "
                "repair what it guards, then call hf_mark_consistent");
}

hf_status request_accept(hf_session *s, const struct request *request, struct entry *entry,
                         bool is_fast, bool is_marked)
{
    cache_insert(cache_chain(&s->cache, key_place(&s->table, request->key.key)), entry);
    entry_grant(s, entry, request->set, is_fast);
    return request->flags & HF_ROBUST ? request_make_robust(s, entry, is_marked) : HF_OK;
}

hf_status request_end_wait(hf_session *s, const struct request *request, struct entry *entry,
                           enum lock_result result)
{
    struct record *record = entry_record(s, entry);
    uint64_t serial = GET(s->agent.slot->wait_serial);
    struct blocker blocker;
    hf_status status;

    if (request->end_wait != NULL)
        return request->end_wait(s, request, entry, result);
    blocker_clear(&blocker);
    if (result == LOCK_TIMEOUT || result == LOCK_CANCELED) {
        enum lock_result withdrawn = lock_withdraw(&s->agent, entry->record, &blocker);

        if (withdrawn != LOCK_CANCELED)
            result = withdrawn;
    }
    if (result == LOCK_LOST || session_is_lost(s))
        return fail_lost(s);
    noting_end_wait(s, result);
    if (result == LOCK_GRANTED) {
        record_stamp(record);
        return request_accept(s, request, entry, false, GET(record->marked));
    }
    if (result == LOCK_DEADLOCK)
        pool_discard(s, entry);
    else
        pool_return_later(s, entry);
    pool_shrink_if_due(s);
    status = request_fail(s, request, result, &blocker);
    if (status == HF_DEADLOCK && wait_report(&s->agent, serial, s->failure.text))
        s->failure.is_deferred = false;
    return status;
}
