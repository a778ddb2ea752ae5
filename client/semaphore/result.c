#include "client/semaphore/result.h"

#include "client/lock/noting.h"
#include "shm/lock/wait.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    CAUSE_SIZE = IDENTITY_PHRASE_SIZE + 160
};

void permits_return(hf_session *s, struct entry *first)
{
    for (struct entry *entry = first, *next; entry != NULL; entry = next) {
        next = entry->next;
        s->pool.held--;
        pool_return_later(s, entry);
    }
    if (!session_is_lost(s))
        pool_shrink_if_due(s);
}

static void describe_cause(enum lock_result result, hf_status status, const struct blocker *blocker,
                           char out[CAUSE_SIZE])
{
    char who[IDENTITY_PHRASE_SIZE];

    out[0] = '\0';
    if (result == LOCK_TIMEOUT && status == HF_BUSY)
        snprintf(out, CAUSE_SIZE, ": a stopped process has its part of the table latched");
    else if (blocker->who.session != 0 && blocker->waits)
        snprintf(out, CAUSE_SIZE, ": %s is ahead in the queue",
                 identity_phrase(&blocker->who, who));
    else if (blocker->who.session != 0)
        snprintf(out, CAUSE_SIZE, ": too few are free, and the lowest in use is held by %s%s",
                 identity_phrase(&blocker->who, who),
                 blocker->who.state == SLOT_DEAD
                     ? "; that session has died, and the permit is kept while a descriptor from "
                       "hf_keep_fd is open"
                     : "");
}

hf_status permits_refuse(hf_session *s, const struct request *request, struct entry *first,
                         enum lock_result result, const struct blocker *blocker)
{
    hf_status status = request_fail(s, request, result, NULL);
    uint32_t limit = semaphore_record_limit(permit_record(s, first));
    uint32_t count = GET(permit_record(s, first)->count);
    const char *outcome = "would have to wait for";
    char timed_out[64];
    char key[KEY_PHRASE_SIZE];
    char cause[CAUSE_SIZE];

    if (status == HF_LOST)
        return status;
    permits_return(s, first);
    if (status == HF_TIMEOUT) {
        snprintf(timed_out, sizeof timed_out, "timed out after %" PRId64 " ms waiting for",
                 request->deadline.timeout_ms);
        outcome = timed_out;
    } else if (status == HF_CANCELED) {
        outcome = "canceled while waiting for";
    } else if (status == HF_DEADLOCK) {
        outcome = "deadlock (see `holdfast deadlocks`): abort and try again. Was waiting for";
    }
    describe_cause(result, status, blocker, cause);
    return fail(s, status, "%s %u of the %u permits of semaphore %s%s", outcome, count, limit,
                key_phrase(request->key.key, request->key.name, key), cause);
}

hf_status permits_end_wait(hf_session *s, const struct request *request, struct entry *first,
                           enum lock_result result)
{
    struct blocker blocker;
    uint64_t serial;
    hf_status status;

    blocker_clear(&blocker);
    if (result == LOCK_TIMEOUT || result == LOCK_CANCELED) {
        enum lock_result withdrawn = semaphore_withdraw(&s->agent, first->record, &blocker);

        result = withdrawn == LOCK_CANCELED ? result : withdrawn;
    }
    if (result == LOCK_LOST || session_is_lost(s))
        return fail_lost(s);
    serial = GET(s->agent.slot->wait_serial);
    noting_end_wait(s, result);
    if (result == LOCK_GRANTED) {
        for (struct entry *entry = first; entry != NULL; entry = entry->next)
            record_stamp(entry_record(s, entry));
        return permits_accept(s, first, request->set, request->permits);
    }
    status = permits_refuse(s, request, first, result, &blocker);
    if (status == HF_DEADLOCK)
        wait_report(&s->agent, serial, s->failure.text);
    return status;
}
