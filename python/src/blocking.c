#include "blocking.h"

#include "errors.h"
#include "fork.h"
#include "stuck.h"

#include <poll.h>

/*
 * A signal usually interrupts the sleep. One that comes just before it, or goes to another thread,
 * is noticed after this long, and so is a deadlock that forms during the wait.
 */
enum {
    CHECK_INTERVAL_MS = 50
};

/* Python runs signal handlers only in the main thread, which is the process's first. */
static bool handles_signals(void)
{
    return gettid() == getpid();
}

static hf_status ask_without_gil(struct request *request, unsigned flags)
{
    struct locker *locker = request->locker;
    PyThreadState *saved;
    hf_status status;

    locker->is_in_call = true;
    saved = PyEval_SaveThread();
    status =
        holds_ask(locker, request->what, flags, request_time_left_ms(request), &request->grant);
    PyEval_RestoreThread(saved);
    locker->is_in_call = false;
    return status;
}

/* Whether the wait may go on. A handler can do anything, even fork. */
static bool run_signal_handlers(struct request *request)
{
    int result = PyErr_CheckSignals();

    fork_check();
    return result == 0 && request_is_pending(request);
}

/* The request stays queued in the library while handlers run, and so keeps its place. */
static enum outcome wait_watchfully(struct thread *thread, struct request *request)
{
    hf_session *session = request->locker->session;
    struct pollfd result = {.fd = hf_fd(session), .events = POLLIN};
    hf_status status = result.fd < 0 ? HF_SYSTEM : ask_without_gil(request, HF_ASYNC);

    while (status == HF_PENDING) {
        PyThreadState *saved;

        if (stuck_blocking(thread, request))
            return request_fail_stuck(request, false);
        saved = PyEval_SaveThread();
        poll(&result, 1, CHECK_INTERVAL_MS);
        PyEval_RestoreThread(saved);
        /* Before the result is taken, so that a handler that raises undoes a grant as well. */
        if (!run_signal_handlers(request))
            return OUTCOME_ERROR;
        status = hf_finish(session);
    }
    return request_advance(request, status);
}

static enum outcome run(struct thread *thread, struct request *request)
{
    enum outcome outcome;

    if (!current_end_done_tasks(thread, request->pool))
        return OUTCOME_ERROR;
    while ((outcome = request_borrow(request)) == OUTCOME_NO_SESSION)
        if (!pool_fill(request->pool, 1) || !run_signal_handlers(request))
            return OUTCOME_ERROR;
    if (outcome == OUTCOME_ERROR)
        return OUTCOME_ERROR;
    if (request->timeout_ms > 0 && (handles_signals() || stuck_is_possible(thread, request)))
        return wait_watchfully(thread, request);
    return request_advance(request, ask_without_gil(request, 0));
}

enum outcome blocking_run(struct thread *thread, struct request *request)
{
    enum outcome outcome = request_begin(request) ? run(thread, request) : OUTCOME_ERROR;

    request_withdraw(request);
    return outcome;
}
