/*
 * These are in C for more than speed. Python raises KeyboardInterrupt between bytecodes, and none
 * runs between the return of a C __enter__ and the start of the block that __exit__ protects.
 * Python 3.14 has a gap even there, which guard.h closes.
 */
#include "methods.h"

#include "awaiting.h"
#include "blocking.h"
#include "errors.h"
#include "guard.h"
#include "hold.h"
#include "ready.h"

/* Tries without waiting or opening a session. OUTCOME_QUEUED means that it takes a request. */
static enum outcome try_at_once(struct thread *thread, struct holder *holder,
                                struct description *what, bool is_block, int64_t timeout_ms,
                                struct grant *grant)
{
    struct pool *pool = request_admits(holder) ? holds_pool(holder, what) : NULL;
    struct locker *locker;
    hf_status status;

    thread->lost_blocks = 0;
    if (pool == NULL)
        return OUTCOME_ERROR;
    /* Even a try for a cluster key may wait for other hosts. */
    locker = what->is_cluster ? NULL : holds_borrow(holder, pool, what->pool == NULL);
    if (locker == NULL)
        return OUTCOME_QUEUED;
    if (!holds_reserve(locker, what))
        return OUTCOME_ERROR;
    status = holds_ask(locker, what, 0, 0, grant);
    /* Where there are tasks, the one in the way may be done, which a request looks into. */
    if (status == HF_BUSY && (timeout_ms > 0 || thread->last_task != NULL)) {
        holds_settle(locker);
        return OUTCOME_QUEUED;
    }
    return request_outcome(locker, what, is_block, status, grant);
}

PyObject *acquire_for(struct thread *thread, struct holder *holder, struct description *what,
                      bool is_block, int64_t timeout_ms)
{
    struct grant grant = {.statement = is_block ? hold_statement(what) : (struct statement){0}};
    enum outcome outcome = try_at_once(thread, holder, what, is_block, timeout_ms, &grant);

    if (outcome == OUTCOME_QUEUED) {
        struct request *request =
            awaiting_new_request(holder, what, is_block, timeout_ms, grant.statement);

        if (request == NULL)
            return NULL;
        outcome = blocking_run(thread, request);
        grant = request->grant;
        Py_DECREF(request);
    }
    return hold_result(holder, what, is_block, outcome, &grant);
}

static struct holder *caller(struct thread **thread)
{
    *thread = current_thread();
    return *thread != NULL ? current_holder(*thread) : NULL;
}

static struct holder *async_caller(struct thread **thread)
{
    *thread = current_thread();
    return *thread != NULL ? current_async_holder(*thread) : NULL;
}

PyObject *method_enter(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct description *what = (struct description *)self;
    struct guard *guard = guard_claim(what);
    struct thread *thread;
    struct holder *holder = caller(&thread);
    PyObject *result =
        holder != NULL ? acquire_for(thread, holder, what, true, what->timeout_ms) : NULL;

    guard_arm(guard, result != NULL ? holder : NULL);
    return result;
}

PyObject *method_acquire(PyObject *self, PyObject *args, PyObject *keywords)
{
    struct thread *thread;
    struct holder *holder;
    int64_t timeout_ms;

    if (!parse_acquire(args, keywords, &timeout_ms) || (holder = caller(&thread)) == NULL)
        return NULL;
    return acquire_for(thread, holder, (struct description *)self, false, timeout_ms);
}

/* Sets *granted to the holder if the awaitable that it returns is a grant already. */
static PyObject *enter_async(struct description *what, struct holder **granted)
{
    struct grant grant = {.statement = hold_statement(what)};
    struct thread *thread;
    struct holder *holder = async_caller(&thread);
    enum outcome outcome;
    PyObject *result;

    if (holder == NULL)
        return NULL;
    /* The tasks of another framework would all be the same holder: their thread. */
    if (holder->kind != HOLDER_TASK)
        return error_misuse("\"async with\" on a holdfast lock needs a running asyncio task");
    outcome = try_at_once(thread, holder, what, true, what->timeout_ms, &grant);
    if (outcome == OUTCOME_QUEUED)
        return awaiting_coroutine(
            awaiting_new_request(holder, what, true, what->timeout_ms, grant.statement));
    result = hold_result(holder, what, true, outcome, &grant);
    if (result != NULL)
        *granted = holder;
    return ready_new(result);
}

PyObject *method_aenter(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct description *what = (struct description *)self;
    struct guard *guard = guard_claim(what);
    struct holder *granted = NULL;
    PyObject *awaitable = enter_async(what, &granted);

    guard_arm(guard, granted);
    return awaitable;
}

PyObject *method_acquire_async(PyObject *self, PyObject *args, PyObject *keywords)
{
    static const char *names[] = {"timeout", NULL};
    int64_t timeout_ms = HF_FOREVER;
    struct thread *thread;
    struct holder *holder;

    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O&:acquire_async", (char **)names,
                                     convert_timeout, &timeout_ms) ||
        (holder = caller(&thread)) == NULL)
        return NULL;
    thread->lost_blocks = 0;
    return awaiting_coroutine(awaiting_new_request(holder, (struct description *)self, false,
                                                   timeout_ms, (struct statement){0}));
}

PyObject *method_release(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct thread *thread;
    struct holder *holder = caller(&thread);

    if (holder == NULL)
        return NULL;
    return hold_release(holder, (struct description *)self, ANY_PERMIT, true);
}

static PyObject *leave_block(struct holder *(*find_caller)(struct thread **), PyObject *self,
                             PyObject *const *args, Py_ssize_t count)
{
    struct description *what = (struct description *)self;
    struct statement statement = hold_statement(what);
    PyObject *exception_type = count > 0 ? args[0] : Py_None;
    struct thread *thread;
    struct holder *holder = find_caller(&thread);

    if (holder == NULL)
        return NULL;
    if (current_is_closing_lost_task(thread, exception_type))
        Py_RETURN_NONE;
    return hold_leave_block(holder, what, &statement, exception_type == Py_None);
}

PyObject *method_exit(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
    return leave_block(caller, self, args, count);
}

PyObject *method_aexit(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
    return ready_new(leave_block(async_caller, self, args, count));
}
