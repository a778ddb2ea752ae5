#include "client/lock/request.h"

#include "client/lock/async.h"
#include "client/lock/noting.h"
#include "client/lock/sleep.h"
#include "shm/lock/mark.h"
#include "shm/lock/wait.h"

/* A request that may not wait still outwaits a latch's owner that was only preempted. */
enum {
    NOWAIT_LATCH_MS = 250
};

static void fill_party(struct upgrade_party *party, const struct identity *who, unsigned wanted,
                       unsigned held)
{
    *party = (struct upgrade_party){
        .session = who->session, .pid = who->pid, .wanted = (uint8_t)wanted, .held = (uint8_t)held};
    memcpy(party->label, who->label, LABEL_SIZE);
}

void request_report_upgrade(hf_session *s, const struct request *request, unsigned held,
                            const struct blocker *other)
{
    struct upgrade_facts facts = {.key_lo = request->key.key.lo, .key_hi = request->key.key.hi};
    size_t length = key_name_length(request->key.key);
    struct identity me;

    s->failure.held = held;
    if (!slot_identify(&s->table, s->agent.index, &me))
        return;
    fill_party(&facts.parties[0], &me, request->mode, held);
    fill_party(&facts.parties[1], &other->who, other->mode, other->held);
    if (request->key.name != NULL)
        memcpy(facts.name, request->key.name,
               length < sizeof facts.name ? length : sizeof facts.name);
    upgrade_note_post(&s->table, &facts);
}

struct deadline *request_latch_deadline(struct request *request, struct deadline *brief)
{
    *brief =
        (struct deadline){.timeout_ms = request->flags & REQUEST_IMPATIENT ? 0 : NOWAIT_LATCH_MS};
    return request->deadline.timeout_ms > 0 ? &request->deadline : brief;
}

/*
 * Behind a queue of sleepers a request would sleep too, though the holder may be about to release
 * and let it overtake. So it first spins, outside the queue, for as long as a waiter would spin.
 */
static enum lock_result ask_bucket(hf_session *s, struct lock_request *asked,
                                   struct deadline *deadline, struct blocker *blocker)
{
    const _Atomic uint64_t *word = &s->table.buckets[asked->bucket];

    for (unsigned spins = 0;;) {
        enum lock_result result;
        uint64_t seen;

        asked->may_spin = asked->may_wait && !asked->eager && spins < SPINS_WHEN_NEXT;
        result = lock_request(&s->agent, asked, deadline, blocker);
        if (result != LOCK_SOON)
            return result;
        seen = GET(*word);
        while (++spins < SPINS_WHEN_NEXT && GET(*word) == seen)
            cpu_relax();
    }
}

/* A program that has seen a holder die must not be refused because the daemon has yet to see it. */
enum lock_result request_contend(hf_session *s, struct request *request, struct lock_request *asked,
                                 struct blocker *blocker)
{
    struct reaping_wait wait = {0};
    struct deadline brief;
    enum lock_result result;

    do {
        blocker_clear(blocker);
        result = ask_bucket(s, asked, request_latch_deadline(request, &brief), blocker);
    } while (result == LOCK_BUSY && !(request->flags & REQUEST_IMPATIENT) &&
             sleep_for_reaping(s, blocker, &wait));
    return result;
}

hf_status request_ask(hf_session *s, struct request *request, struct entry *entry)
{
    struct lock_request asked = {.record = entry->record,
                                 .bucket = key_bucket(&s->table, request->key.key),
                                 .caching = request->flags & HF_ROBUST
                                                ? CACHE_NEVER
                                                : caching_for(s, request->key.key, request->mode),
                                 .may_wait = request->deadline.timeout_ms > 0,
                                 .holds_locks = s->pool.held > 0,
                                 .eager = request->flags & HF_ASYNC};
    struct record *record = entry_record(s, entry);
    bool is_fast = asked.caching == CACHE_ALWAYS;
    struct blocker blocker;
    enum lock_result result;

    if (asked.eager && asked.may_wait) {
        hf_status status = async_prepare(s);

        if (status != HF_OK) {
            pool_return_later(s, entry);
            return status;
        }
    }
    record_stamp(record);
    if (lock_take_solo(&s->agent, &s->table.buckets[asked.bucket], asked.bucket, record,
                       entry->record, is_fast ? RECORD_FAST : RECORD_GRANTED))
        return request_accept(s, request, entry, is_fast, false);
    asked.held = cache_held_modes(s, request->key);
    result = request_contend(s, request, &asked, &blocker);
    if (result == LOCK_GRANTED || result == LOCK_FAST)
        return request_accept(s, request, entry, result == LOCK_FAST, GET(record->marked));
    if (result == LOCK_QUEUED)
        noting_begin(s, blocker.slot);
    if (result == LOCK_QUEUED && (request->flags & HF_ASYNC))
        return async_begin(s, request, entry, blocker.due_ns);
    if (result == LOCK_QUEUED)
        return request_end_wait(s, request, entry,
                                sleep_for_lock(s, entry, &request->deadline, &blocker));
    pool_return_later(s, entry);
    if (result != LOCK_LOST)
        pool_shrink_if_due(s);
    if (result == LOCK_DEADLOCK)
        request_report_upgrade(s, request, asked.held, &blocker);
    return request_fail(s, request, result, &blocker);
}

/* The key may have been abandoned since the session got it, by a holder of a compatible mode. */
static hf_status repeat_robust(hf_session *s, struct request *request, struct entry *entry)
{
    struct deadline brief;
    enum mark_result mark = mark_test(&s->agent, request->key.key, request->key.name,
                                      deadline_resolve(request_latch_deadline(request, &brief)));
    hf_status status;

    if (mark == MARK_LATCHED)
        return request_fail(s, request, LOCK_TIMEOUT, NULL);
    status = hold_add(s, entry, request->set);
    return status == HF_OK ? request_make_robust(s, entry, mark == MARK_PRESENT) : status;
}

hf_status request_run(hf_session *s, struct request *request)
{
    struct entry *entry = cache_find(s, request->key, request->mode);
    hf_status status;

    if (entry != NULL && (entry->hold.flags & ENTRY_HELD))
        return request->flags & HF_ROBUST ? repeat_robust(s, request, entry)
                                          : hold_add(s, entry, request->set);
    status = pool_allow(s);
    if (status != HF_OK)
        return status;
    if (entry != NULL) {
        /* Only the bucket knows whether the key is abandoned. */
        if (!(request->flags & HF_ROBUST) && entry_retake(s, entry, request->set)) {
            record_stamp(entry_record(s, entry));
            return HF_OK;
        }
        pool_evict(s, entry);
    }
    status = pool_prepare(s, key_name_length(request->key.key));
    if (status != HF_OK)
        return status;
    return request_ask(s, request, pool_take(s, request->key, request->mode));
}

void request_undo(hf_session *s, const struct request *request)
{
    hold_subtract(s, hold_find(s, cache_find(s, request->key, request->mode), request->set));
}
