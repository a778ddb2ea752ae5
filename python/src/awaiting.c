#include "awaiting.h"

#include "errors.h"
#include "fork.h"
#include "hold.h"
#include "poller.h"
#include "stuck.h"

static PyTypeObject *request_type;

struct request *awaiting_new_request(struct holder *holder, struct description *what, bool is_block,
                                     int64_t timeout_ms, struct statement statement)
{
    struct request *request = object_new(request_type);

    if (request == NULL)
        return NULL;
    request->holder = (struct holder *)Py_NewRef((PyObject *)holder);
    request->what = (struct description *)Py_NewRef((PyObject *)what);
    request->is_block = is_block;
    request->timeout_ms = timeout_ms;
    request->grant.statement = statement;
    return request;
}

PyObject *awaiting_coroutine(struct request *request)
{
    static PyObject *acquire;
    PyObject *coroutine = NULL;

    if (request == NULL)
        return NULL;
    if (acquire == NULL) {
        PyObject *module = PyImport_ImportModule("holdfast._awaiting");

        acquire = module != NULL ? PyObject_GetAttrString(module, "acquire") : NULL;
        Py_XDECREF(module);
    }
    if (acquire != NULL)
        coroutine = PyObject_CallFunctionObjArgs(acquire, request, NULL);
    Py_DECREF(request);
    return coroutine;
}

/* The acquisition's result or, if there is none yet, the request itself. */
static PyObject *report(struct request *request, enum outcome outcome)
{
    PyObject *result;

    if (outcome == OUTCOME_QUEUED || outcome == OUTCOME_NO_SESSION)
        return Py_NewRef((PyObject *)request);
    result =
        hold_result(request->holder, request->what, request->is_block, outcome, &request->grant);
    request->is_reported = result != NULL && outcome == OUTCOME_GRANTED;
    return result;
}

static PyObject *request_start(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct request *request = (struct request *)self;
    struct thread *thread = current_thread();
    enum outcome outcome;

    if (thread == NULL || (request->pool == NULL && !request_begin(request)))
        return NULL;
    if (request->timeout_ms == 0 && !current_end_done_tasks(thread, request->pool))
        return NULL;
    outcome = request_borrow(request);
    if (outcome == OUTCOME_QUEUED)
        outcome =
            request_advance(request, holds_ask(request->locker, request->what, HF_ASYNC,
                                               request_time_left_ms(request), &request->grant));
    if (outcome == OUTCOME_QUEUED && stuck_awaiting(thread, request))
        outcome = request_fail_stuck(request, true);
    return report(request, outcome);
}

static PyObject *request_missing_socket(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct request *request = (struct request *)self;

    if (request->pool == NULL || request->locker != NULL)
        Py_RETURN_NONE;
    return PyBytes_FromString(request->pool->path);
}

static bool is_queued(const struct request *request)
{
    fork_check();
    if (!request_is_pending(request))
        return false;
    if (request->locker == NULL)
        error_misuse("the request is not queued");
    return request->locker != NULL;
}

static PyObject *request_watch(PyObject *self, PyObject *args)
{
    struct request *request = (struct request *)self;
    PyObject *poller, *future, *previous;

    if (!PyArg_ParseTuple(args, "OO", &poller, &future) || !is_queued(request) ||
        !poller_watch(poller, request))
        return NULL;
    previous = request->future;
    request->future = Py_NewRef(future);
    Py_XDECREF(previous);
    Py_RETURN_NONE;
}

static PyObject *request_finish(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct request *request = (struct request *)self;

    if (!is_queued(request))
        return NULL;
    return report(request, request_advance(request, hf_finish(request->locker->session)));
}

static void close_request(struct request *request)
{
    fork_check();
    request_withdraw(request);
    Py_CLEAR(request->future);
    Py_CLEAR(request->poller_object);
}

/* A signal handler can raise in the coroutine after the grant, which is then given back. */
static PyObject *request_abandon(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct request *request = (struct request *)self;

    close_request(request);
    if (!request->is_reported)
        Py_RETURN_NONE;
    request->is_reported = false;
    return request->is_block
               ? hold_leave_block(request->holder, request->what, &request->grant.statement, false)
               : hold_release(request->holder, request->what, ANY_PERMIT, false);
}

static void request_dealloc(PyObject *self)
{
    struct request *request = (struct request *)self;

    close_request(request);
    Py_DECREF(request->holder);
    Py_DECREF(request->what);
    object_free(self);
}

bool awaiting_init(PyObject *module)
{
    static PyMethodDef methods[] = {{"start", request_start, METH_NOARGS, NULL},
                                    {"missing_socket", request_missing_socket, METH_NOARGS, NULL},
                                    {"watch", request_watch, METH_VARARGS, NULL},
                                    {"finish", request_finish, METH_NOARGS, NULL},
                                    {"abandon", request_abandon, METH_NOARGS, NULL},
                                    {0}};
    static PyType_Slot slots[] = {{Py_tp_dealloc, request_dealloc}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"holdfast._core.Request", sizeof(struct request), 0, INTERNAL_TYPE,
                               slots};

    return type_add(module, &spec, &request_type);
}
