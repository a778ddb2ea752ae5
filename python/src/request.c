#include "request.h"

#include "errors.h"

#include <sched.h>
#include <time.h>

static int64_t now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool request_admits(const struct holder *holder)
{
    if (holder->request != NULL)
        error_misuse("this thread, task or session is already waiting for a lock: it cannot "
                     "acquire or release until that wait has ended");
    else if (holder->has_ended && holder->kind == HOLDER_SESSION)
        error_misuse("the session is closed, or belongs to the parent process");
    else if (holder->has_ended)
        error_misuse("the thread or task that asked for the lock has ended");
    else
        return true;
    return false;
}

enum outcome request_outcome(struct locker *locker, const struct description *what, bool is_block,
                             hf_status status, struct grant *grant)
{
    if (is_granted(status)) {
        holds_record(locker, what, status, grant);
        return OUTCOME_GRANTED;
    }
    if (!is_block && (status == HF_BUSY || status == HF_TIMEOUT)) {
        holds_settle(locker);
        return OUTCOME_REFUSED;
    }
    holds_fail(locker, status);
    return OUTCOME_ERROR;
}

bool request_begin(struct request *request)
{
    if (!request_admits(request->holder))
        return false;
    request->pool = holds_pool(request->holder, request->what);
    if (request->pool == NULL)
        return false;
    request->holder->request = request;
    request->began_ms = now_ms();
    return true;
}

bool request_is_pending(const struct request *request)
{
    if (request->holder->request == request)
        return true;
    error_misuse(
        "the thread or task that asked for the lock has ended, or is in the parent process");
    return false;
}

enum outcome request_borrow(struct request *request)
{
    struct locker *locker;

    if (!request_is_pending(request))
        return OUTCOME_ERROR;
    locker = holds_borrow(request->holder, request->pool, request->what->pool == NULL);
    if (locker == NULL)
        return OUTCOME_NO_SESSION;
    if (!holds_reserve(locker, request->what))
        return OUTCOME_ERROR;
    request->locker = locker;
    return OUTCOME_QUEUED;
}

int64_t request_time_left_ms(const struct request *request)
{
    int64_t spent_ms;

    if (request->timeout_ms == 0 || request->timeout_ms == HF_FOREVER)
        return request->timeout_ms;
    /* Both readings were rounded down, and a wait must never end early. */
    spent_ms = now_ms() - request->began_ms - 1;
    if (spent_ms <= 0)
        return request->timeout_ms;
    return spent_ms < request->timeout_ms ? request->timeout_ms - spent_ms : 1;
}

/* Makes it no longer pending, and returns the locker that it had. */
static struct locker *detach(struct request *request)
{
    struct locker *locker = request->locker;

    if (locker != NULL && request->poller != NULL)
        hf_poller_remove(request->poller, locker->session);
    request->poller = NULL;
    request->locker = NULL;
    request->holder->request = NULL;
    return locker;
}

enum outcome request_advance(struct request *request, hf_status status)
{
    if (status == HF_PENDING)
        return OUTCOME_QUEUED;
    return request_outcome(detach(request), request->what, request->is_block, status,
                           &request->grant);
}

/* The result of the queued request, which is HF_CANCELED unless it already had one. */
static hf_status cancel(hf_session *session)
{
    hf_status status;

    hf_cancel(session);
    while ((status = hf_finish(session)) == HF_PENDING)
        sched_yield();
    hf_cancel_clear(session);
    return status;
}

enum outcome request_fail_stuck(struct request *request, bool is_awaited)
{
    hf_status status = cancel(request->locker->session);

    if (is_granted(status))
        return request_advance(request, status);
    holds_settle(detach(request));
    error_raise(HF_DEADLOCK,
                PyUnicode_FromFormat(
                    is_awaited
                        ? "%R would wait for ever, for what this task's own thread holds: acquire "
                          "it in a task, or release it before running the event loop"
                        : "%R would wait for ever, for a holder that needs the thread which the "
                          "wait blocks: in a task, use \"async with\" or acquire_async()",
                    request->what));
    return OUTCOME_ERROR;
}

void request_withdraw(struct request *request)
{
    struct locker *locker;
    hf_status status;

    if (request->holder->request != request)
        return;
    locker = detach(request);
    if (locker == NULL)
        return;
    status = cancel(locker->session);
    if (is_granted(status)) {
        holds_record(locker, request->what, status, &request->grant);
        holds_release(locker, request->what, ANY_PERMIT, false);
    }
    holds_settle(locker);
}
