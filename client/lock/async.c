#include "client/lock/async.h"

#include "client/core/cancellation.h"
#include "client/core/process.h"
#include "client/lock/sleep.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>

/* The mutex is held during a claim, so a stuck latch is tried briefly, and again after a pause. */
#define LONGEST_CLAIM_NS (2 * MILLISECOND_NS)
#define CLAIM_PAUSE_NS (20 * MILLISECOND_NS)

struct async {
    pthread_t thread;
    pthread_mutex_t mutex; /* guards the flags and, while is_watching, the rest and the agent */
    pthread_cond_t changed;
    bool is_watching, is_stopping;
    struct request request;
    struct entry *entry;
    struct sleeper sleeper;
    unsigned char name[NAME_MAX_BYTES];
};

/* Takes the lock if it is to be had, and says how the request stands. */
static enum lock_result pending_result(hf_session *s)
{
    struct async *async = s->async;
    const struct record *record = entry_record(s, async->entry);
    enum lock_result result = record_result(record);

    if (result == LOCK_QUEUED && sleeper_must_claim(&async->sleeper, record) &&
        !session_is_lost(s)) {
        if (sleeper_claim(&async->sleeper, s, async->entry, LONGEST_CLAIM_NS) != LATCH_TAKEN)
            async->sleeper.due_ns = clock_now_ns() + CLAIM_PAUSE_NS;
        result = record_result(record);
    }
    return result != LOCK_QUEUED ? result : sleeper_check(s, &async->request.deadline);
}

static void *watch(void *session)
{
    hf_session *s = session;
    struct async *async = s->async;

    pthread_mutex_lock(&async->mutex);
    while (!async->is_stopping) {
        int64_t alarm_ns;
        uint32_t wake;
        int slept;

        if (!async->is_watching) {
            pthread_cond_wait(&async->changed, &async->mutex);
            continue;
        }
        sleeper_listen(&async->sleeper, s);
        if (pending_result(s) != LOCK_QUEUED) {
            eventfd_write(s->event.fd, 1);
            async->is_watching = false;
            continue;
        }
        alarm_ns = sleeper_alarm(&async->sleeper, s);
        wake = async->sleeper.wake;
        pthread_mutex_unlock(&async->mutex);
        slept = futex_wait(&s->agent.slot->wake, wake, alarm_ns);
        pthread_mutex_lock(&async->mutex);
        async->sleeper.is_overdue = slept == -ETIMEDOUT;
    }
    pthread_mutex_unlock(&async->mutex);
    return NULL;
}

static int make_event_fd(void)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    return fd < 0 ? -errno : fd;
}

static hf_status open_event_fd(hf_session *s)
{
    int error = s->event.fd < 0 ? process_open(&s->event, make_event_fd) : 0;

    if (error == 0)
        return HF_OK;
    errno = -error;
    return fail(s, HF_SYSTEM, "cannot make the session's eventfd: %m");
}

int hf_fd(hf_session *s)
{
    if (session_admit(s, GATE_CALLBACK) != HF_OK && (s == NULL || session_is_forked(s)))
        return -1;
    return open_event_fd(s) == HF_OK ? s->event.fd : -1;
}

hf_status async_prepare(hf_session *s)
{
    sigset_t all;
    sigset_t before;
    int error;

    if (s->async != NULL)
        return HF_OK;
    if (open_event_fd(s) != HF_OK)
        return HF_SYSTEM;
    s->async = calloc(1, sizeof *s->async);
    if (s->async == NULL)
        return fail_memory(s);
    pthread_mutex_init(&s->async->mutex, NULL);
    pthread_cond_init(&s->async->changed, NULL);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    error = pthread_create(&s->async->thread, NULL, watch, s);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error == 0)
        return HF_OK;
    free(s->async);
    s->async = NULL;
    errno = error;
    return fail(s, HF_SYSTEM, "cannot start the thread for HF_ASYNC: %m");
}

/* The thread may be in either of its two sleeps. */
static void rouse(hf_session *s)
{
    atomic_fetch_add(&s->agent.slot->wake, 1);
    futex_wake(&s->agent.slot->wake);
    pthread_cond_signal(&s->async->changed);
}

hf_status async_begin(hf_session *s, const struct request *request, struct entry *entry,
                      int64_t due_ns)
{
    struct async *async = s->async;

    pthread_mutex_lock(&async->mutex);
    async->request = *request;
    if (request->key.name != NULL)
        async->request.key.name =
            memcpy(async->name, request->key.name, key_name_length(request->key.key));
    deadline_resolve(&async->request.deadline);
    async->entry = entry;
    async->sleeper = (struct sleeper){.deadline = &async->request.deadline, .due_ns = due_ns};
    async->is_watching = true;
    atomic_store(&s->agent.slot->asleep, 1); /* pairs with slot_wake */
    pthread_mutex_unlock(&async->mutex);
    rouse(s);
    session_set_gate(s, GATE_PENDING, true);
    return HF_PENDING;
}

/* Ends the pending request if there is news, or else with or_else unless that is LOCK_QUEUED. */
static hf_status conclude(hf_session *s, enum lock_result or_else)
{
    DEFER_CANCELLATION();
    struct async *async = s->async;
    enum lock_result result;
    eventfd_t count;

    pthread_mutex_lock(&async->mutex);
    eventfd_read(s->event.fd, &count);
    result = pending_result(s);
    if (result == LOCK_QUEUED)
        result = or_else;
    /* The thread may have reported a cancel that hf_cancel_clear has taken back since. */
    async->is_watching = result == LOCK_QUEUED;
    pthread_cond_signal(&async->changed);
    pthread_mutex_unlock(&async->mutex);
    if (result == LOCK_QUEUED)
        return HF_PENDING;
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
    if (s->async != NULL && is_held_off)
        pthread_mutex_lock(&s->async->mutex);
    else if (s->async != NULL)
        pthread_mutex_unlock(&s->async->mutex);
}

void async_stop(hf_session *s)
{
    struct async *async = s->async;

    if (async == NULL)
        return;
    if (!session_is_forked(s)) {
        if (s->gates & GATE_PENDING)
            conclude(s, LOCK_CANCELED);
        pthread_mutex_lock(&async->mutex);
        async->is_stopping = true;
        pthread_mutex_unlock(&async->mutex);
        rouse(s);
        pthread_join(async->thread, NULL);
        pthread_cond_destroy(&async->changed);
        pthread_mutex_destroy(&async->mutex);
    }
    free(async);
    s->async = NULL;
}
