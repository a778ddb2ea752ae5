#include "client/lock/async.h"

#include "client/lock/sleep.h"
#include "client/lock/watcher.h"

#include <errno.h>
#include <stdlib.h>

/* A stuck latch is tried briefly, and again after a pause. */
#define FINISH_LATCH_NS (2 * MILLISECOND_NS)
#define CLAIM_PAUSE_NS (20 * MILLISECOND_NS)

/* While the watch is active, all this and the session's agent are its watcher's. */
struct async {
    struct watch watch;
    hf_session *session;
    struct request request;
    struct entry *entry;
    struct sleeper sleeper;
    bool was_watched; /* before async_hold_off */
    unsigned char *name;
    size_t name_capacity;
};

enum lock_result async_claim(struct sleeper *sleeper, hf_session *s, const struct entry *entry,
                             int64_t latch_ns)
{
    const struct record *record = entry_record(s, entry);
    enum lock_result result = record_result(record);

    if (result != LOCK_QUEUED || !sleeper_must_claim(sleeper, record) || session_is_lost(s))
        return result;
    if (sleeper_claim(sleeper, s, entry, latch_ns) != LATCH_TAKEN)
        sleeper->due_ns = clock_now_ns() + CLAIM_PAUSE_NS;
    return record_result(record);
}

/* Takes the lock if it is to be had, and says how the request stands. */
static enum lock_result pending_result(hf_session *s, int64_t latch_ns)
{
    struct async *async = s->async;
    struct request *request = &async->request;
    enum lock_result result =
        request->advance != NULL
            ? request->advance(s, request, async->entry, &async->sleeper, latch_ns)
            : async_claim(&async->sleeper, s, async->entry, latch_ns);

    return result != LOCK_QUEUED ? result : sleeper_check(s, &request->deadline);
}

static bool check(struct watch *watch, bool is_overdue, int64_t latch_ns)
{
    struct async *async = CONTAINER_OF(watch, struct async, watch);
    hf_session *s = async->session;
    int64_t alarm_ns;

    async->sleeper.is_overdue = is_overdue;
    sleeper_listen(&async->sleeper, s);
    if (pending_result(s, latch_ns) != LOCK_QUEUED) {
        ready_post(&s->readiness);
        return false;
    }
    watch->seen = async->sleeper.wake;
    alarm_ns = sleeper_alarm(&async->sleeper, s);
    /* Checks that claim nothing must not put off for ever the one that does. */
    watch->alarm_ns = is_overdue ? alarm_ns : earlier(watch->alarm_ns, alarm_ns);
    return true;
}

hf_status async_prepare(hf_session *s)
{
    if (s->async != NULL)
        return HF_OK;
    s->async = calloc(1, sizeof *s->async);
    if (s->async == NULL)
        return fail_memory(s);
    s->async->watch = (struct watch){.word = &s->agent.slot->wake, .check = check};
    s->async->session = s;
    return HF_OK;
}

/* The caller's name need not outlast its call. False if there is no memory. */
static bool copy_request(struct async *async, const struct request *request)
{
    size_t length = key_name_length(request->key.key);

    async->request = *request;
    if (request->key.name == NULL)
        return true;
    if (length > async->name_capacity) {
        unsigned char *larger = realloc(async->name, length);

        if (larger == NULL)
            return false;
        async->name = larger;
        async->name_capacity = length;
    }
    async->request.key.name = memcpy(async->name, request->key.name, length);
    return true;
}

/* Withdraws a request that nobody can watch, unless it has been decided meanwhile. */
static hf_status withdraw_unwatched(hf_session *s, const struct request *request,
                                    struct entry *entry, int error)
{
    struct request refused = *request;
    hf_status status;

    refused.deadline.timeout_ms = 0; /* so that it counts as neither a timeout nor a cancel */
    status = request_end_wait(s, &refused, entry, LOCK_TIMEOUT);
    if (status != HF_BUSY)
        return status;
    if (error == -ENOMEM)
        return fail_memory(s);
    errno = -error;
    return fail(s, HF_SYSTEM,
                "cannot start a thread to watch the HF_ASYNC request (%m): raise ulimit -u, or the "
                "limit on the tasks of the process's cgroup");
}

hf_status async_begin(hf_session *s, const struct request *request, struct entry *entry,
                      int64_t due_ns)
{
    struct async *async = s->async;
    int error = copy_request(async, request) ? watch_begin(&async->watch) : -ENOMEM;

    if (error < 0)
        return withdraw_unwatched(s, request, entry, error);
    deadline_resolve(&async->request.deadline);
    async->entry = entry;
    async->watch.alarm_ns = NO_DEADLINE;
    async->sleeper = (struct sleeper){.deadline = &async->request.deadline, .due_ns = due_ns};
    atomic_store(&s->agent.slot->asleep, 1); /* pairs with slot_wake */
    watch_resume(&async->watch);
    session_set_gate(s, GATE_PENDING, true);
    return HF_PENDING;
}

/* Ends the pending request if it has a result, or else with or_else unless that is LOCK_QUEUED. */
static hf_status conclude(hf_session *s, enum lock_result or_else)
{
    struct async *async = s->async;
    enum lock_result result;

    if (!watch_pause(&async->watch))
        ready_clear(&s->readiness);
    result = pending_result(s, FINISH_LATCH_NS);
    if (result == LOCK_QUEUED)
        result = or_else;
    /* The watcher may have reported a cancel that hf_cancel_clear has taken back since. */
    if (result == LOCK_QUEUED) {
        watch_resume(&async->watch);
        return HF_PENDING;
    }
    watch_end(&async->watch);
    if (!session_is_lost(s))
        SET(s->agent.slot->asleep, 0);
    session_set_gate(s, GATE_PENDING, false);
    return request_end_wait(s, &async->request, async->entry, result);
}

hf_status hf_finish(hf_session *s)
{
    hf_status status = session_admit(s, GATE_CALLBACK);

    if ((status == HF_OK || status == HF_LOST) && (s->gates & GATE_PENDING))
        return conclude(s, status == HF_LOST ? LOCK_LOST : LOCK_QUEUED);
    if (status != HF_OK)
        return status;
    return fail(s, HF_STATE, "no request is pending: call hf_finish only after HF_PENDING");
}

void async_hold_off(hf_session *s, bool is_held_off)
{
    if (!(s->gates & GATE_PENDING))
        return;
    if (is_held_off)
        s->async->was_watched = watch_pause(&s->async->watch);
    else if (s->async->was_watched)
        watch_resume(&s->async->watch);
}

void async_stop(hf_session *s)
{
    struct async *async = s->async;

    if (async == NULL)
        return;
    if (!session_is_forked(s)) {
        if (s->gates & GATE_PENDING)
            conclude(s, LOCK_CANCELED);
        watch_deinit(&async->watch);
    }
    free(async->name);
    free(async);
    s->async = NULL;
}
