#include "client/lock/cluster/request.h"

#include "client/core/cancellation.h"
#include "client/lock/async.h"
#include "client/lock/cluster/attempt.h"
#include "client/lock/cluster/refusal.h"
#include "shm/cluster/petition.h"
#include "shm/cluster/tenure.h"
#include "shm/lock/wait.h"

#include <errno.h>
#include <stdlib.h>

/* Long enough for a latch's owner that was only preempted. */
#define CLAIM_LATCH_NS (10 * MILLISECOND_NS)

/* For a session's first request. The process may have changed its time namespace since the last. */
static NOINLINE hf_status prepare_session(hf_session *s)
{
    DEFER_CANCELLATION();
    int error;

    if (!(atomic_load(&s->table.header->annexes_used) & 1U << ANNEX_CLUSTER) ||
        !(atomic_load(&s->table.header->features) & FEATURE_CLUSTER))
        return refuse_no_cluster(s);
    error = connection_open_cluster(&s->table);
    if (error == -ENOMEM)
        return fail(s, HF_NO_MEMORY,
                    "there is no memory or address space to map the table's cluster keys: raise "
                    "ulimit -v, or lower the daemon's max_locks");
    if (error < 0)
        return fail_backing(s, error);
    error = cluster_clock_init();
    if (error < 0)
        return refuse_clock(s, error);
    s->attempt = calloc(1, sizeof *s->attempt);
    return s->attempt != NULL ? HF_OK : fail_memory(s);
}

static hf_status fail_refused(hf_session *s, const struct request *request)
{
    switch (s->attempt->refusal) {
    case HF_LAPSED:
        holding_note_lapse(s, request->key);
        return refuse_lapsed(s, request->key);
    case HF_UNAVAILABLE:
        return refuse_no_cluster(s);
    case HF_STATE:
        return refuse_exemption(s, request);
    case HF_SYSTEM:
        return fail_backing(s, s->attempt->error);
    case HF_DEADLOCK:
        counter_add(&s->agent.slot->counters.deadlocks, 1);
        return refuse_petition(s, request, HF_DEADLOCK);
    default:
        return refuse_petition(s, request, s->attempt->refusal);
    }
}

/* wait_serial is as it was before the last wait ended. */
static hf_status fail_attempt(hf_session *s, const struct request *request, enum lock_result result,
                              uint64_t wait_serial)
{
    const struct attempt *attempt = s->attempt;
    bool is_petitioning = attempt->phase == PHASE_PETITION;
    struct request as_made = *request;
    hf_status status;

    if (attempt->refusal != HF_OK)
        return fail_refused(s, request);
    /* A request that no thread could watch comes here with no time at all. */
    if (is_petitioning && attempt->is_try && result == LOCK_TIMEOUT &&
        request->deadline.timeout_ms > 0)
        return refuse_petition(s, request, HF_UNAVAILABLE);
    if (attempt->is_try)
        as_made.deadline.timeout_ms = 0;
    if (result == LOCK_DEADLOCK && wait_serial % 2 == 0)
        request_report_upgrade(s, request, attempt->holding.modes, &attempt->blocker);
    status = request_fail(s, &as_made, result, &attempt->blocker);
    if (status == HF_DEADLOCK && wait_serial % 2 != 0 &&
        wait_report(&s->agent, wait_serial, s->failure.text))
        s->failure.is_deferred = false;
    return is_petitioning && status != HF_LOST ? refuse_petition(s, request, status) : status;
}

static NOINLINE hf_status give_up(hf_session *s, const struct request *request, struct entry *entry,
                                  enum lock_result result)
{
    struct attempt *attempt = s->attempt;
    uint64_t wait_serial = GET(s->agent.slot->wait_serial);
    hf_status status;

    if (attempt->phase != PHASE_FAILED || wait_serial % 2 != 0)
        blocker_clear(&attempt->blocker);
    /* A grant that comes at the last moment is given back with the entry. */
    if (result != LOCK_LOST && !session_is_lost(s) && GET(s->agent.slot->wait_record) != 0) {
        enum lock_result withdrawn = lock_withdraw(&s->agent, entry->record, &attempt->blocker);

        if (withdrawn == LOCK_DEADLOCK || withdrawn == LOCK_LOST)
            result = withdrawn;
    }
    if (result == LOCK_LOST || session_is_lost(s))
        return fail_lost(s);
    attempt_end_wait(s, attempt->refusal == HF_DEADLOCK ? LOCK_DEADLOCK : result);
    status = fail_attempt(s, request, result, wait_serial);
    petition_end(&s->table, s->agent.index);
    pool_discard(s, entry);
    tenure_report_release(&s->table, request->key.key);
    pool_shrink_if_due(s);
    return status;
}

static hf_status conclude(hf_session *s, const struct request *request, struct entry *entry,
                          enum lock_result result)
{
    if (result != LOCK_GRANTED)
        return give_up(s, request, entry, result);
    request_accept(s, request, entry, false, false);
    entry->hold.flags |= ENTRY_CLUSTER;
    return HF_OK;
}

static enum lock_result advance_pending(hf_session *s, struct request *request, struct entry *entry,
                                        struct sleeper *sleeper, int64_t latch_ns)
{
    if (s->attempt->phase == PHASE_QUEUE)
        async_claim(sleeper, s, entry, latch_ns);
    return attempt_advance(s, request, entry, sleeper, latch_ns > 0 ? latch_ns : 1);
}

static enum lock_result sleep_for_result(hf_session *s, struct request *request,
                                         struct entry *entry, struct sleeper *sleeper)
{
    enum lock_result result;

    do {
        bool is_queued = s->attempt->phase == PHASE_QUEUE;

        /* A holder comes back after each sleep, to see whether its hold has lapsed. */
        if (is_queued && s->attempt->holding.modes == 0)
            result = sleep_for_lock(s, entry, &request->deadline, &s->attempt->blocker);
        else
            result = sleeper_pause(sleeper, s);
        if (result != LOCK_QUEUED && result != LOCK_GRANTED)
            return result;
        sleeper_listen(sleeper, s);
        if (is_queued)
            async_claim(sleeper, s, entry, CLAIM_LATCH_NS);
        result = attempt_advance(s, request, entry, sleeper, 0);
    } while (result == LOCK_QUEUED);
    return result;
}

static hf_status run_attempt(hf_session *s, struct request *request)
{
    struct entry *entry = pool_take(s, request->key, request->mode);
    struct sleeper sleeper;
    struct request pending;
    enum lock_result result;

    sleeper_listen(&sleeper, s);
    result = attempt_advance(s, request, entry, &sleeper, 0);
    if (result == LOCK_QUEUED && (request->flags & HF_ASYNC)) {
        pending = *request;
        pending.advance = advance_pending;
        pending.end_wait = conclude;
        return async_begin(s, &pending, entry, sleeper.due_ns);
    }
    if (result == LOCK_QUEUED)
        result = sleep_for_result(s, request, entry, &sleeper);
    return conclude(s, request, entry, result);
}

hf_status cluster_request_run(hf_session *s, struct request *request, const struct named_key *later,
                              size_t later_count)
{
    struct holding holding = holding_of(s, request->key);
    hf_status status = likely(s->attempt != NULL) ? HF_OK : prepare_session(s);
    struct attempt *attempt = s->attempt;
    struct request for_try;

    if (holding.modes != 0 && holding.left_ns == 0)
        return refuse_lapsed(s, request->key);
    if (holding.modes & mode_bit(request->mode))
        return hold_add(s, cache_find(s, request->key, request->mode), request->set);
    if (status == HF_OK && !pool_is_ready(s, key_name_length(request->key.key))) {
        status = pool_allow(s);
        if (status == HF_OK)
            status = pool_prepare(s, key_name_length(request->key.key));
    }
    if (status == HF_OK && (request->flags & HF_ASYNC))
        status = async_prepare(s);
    if (status != HF_OK)
        return status;
    attempt->phase = PHASE_ASK;
    attempt->refusal = HF_OK;
    attempt->is_try = request->deadline.timeout_ms == 0;
    attempt->is_admitted = attempt->has_petition = false;
    attempt->is_holder = holding.modes != 0;
    attempt->holding = holding;
    attempt->first_serial = GET(s->agent.slot->wait_serial) + 1;
    attempt->later = later;
    attempt->later_count = later_count;
    blocker_clear(&attempt->blocker);
    if (!attempt->is_try)
        return run_attempt(s, request);
    for_try = *request;
    for_try.deadline.timeout_ms = TRY_ANSWER_MS;
    for_try.deadline.deadline_ns = 0;
    return run_attempt(s, &for_try);
}

void cluster_request_undo(hf_session *s, const struct request *request)
{
    const struct entry *entry = cache_find(s, request->key, request->mode);

    if (entry->extras == 0 && entry->hold.count == 1)
        SET(entry_record(s, entry)->token, 0); /* so that the key's other modes do not inherit it */
    request_undo(s, request);
}
