#include "holder.h"

#include "fork.h"
#include "request.h"

struct holder *holder_new(PyTypeObject *type, enum holder_kind kind, PyObject *label)
{
    static uint64_t last_serial;
    PyObject *bytes = PyUnicode_AsEncodedString(label, "utf-8", "backslashreplace");
    struct holder *holder = bytes != NULL ? object_new(type) : NULL;

    if (holder == NULL) {
        Py_XDECREF(bytes);
        return NULL;
    }
    holder->kind = kind;
    holder->serial = ++last_serial;
    holder->label = bytes;
    return holder;
}

static void warn(const struct holder *holder)
{
    if (PyErr_ResourceWarning(NULL, 1,
                              holder->kind == HOLDER_SESSION
                                  ? "unclosed holdfast.Session \"%s\""
                                  : "\"%s\" ended without releasing its holdfast locks",
                              PyBytes_AsString(holder->label)) < 0)
        PyErr_WriteUnraisable(NULL);
}

void holder_warn_if_holding(struct holder *holder)
{
    if (holder->lockers != NULL)
        warn(holder);
}

/* Another task may be awaiting the request, and has to learn that it is over. */
static void interrupt(PyObject *future)
{
    PyObject *module = PyImport_ImportModule("holdfast._awaiting");
    PyObject *result =
        module != NULL ? PyObject_CallMethod(module, "interrupt", "O", future) : NULL;

    if (result == NULL)
        PyErr_WriteUnraisable(future);
    Py_XDECREF(result);
    Py_XDECREF(module);
}

void holder_end(struct holder *holder)
{
    PyObject *future = NULL;
    PyObject *type, *value, *traceback;
    bool was_holding;

    fork_check();
    holder->has_ended = true;
    if (holder->request != NULL) {
        future = Py_XNewRef(holder->request->future);
        request_withdraw(holder->request);
    }
    was_holding = holder->lockers != NULL;
    while (holder->lockers != NULL)
        holds_give_up(holder->lockers);

    PyErr_Fetch(&type, &value, &traceback);
    if (future != NULL && Py_IsInitialized())
        interrupt(future);
    Py_XDECREF(future);
    if (was_holding)
        warn(holder);
    PyErr_Restore(type, value, traceback);
}

void holder_dealloc(PyObject *self)
{
    struct holder *holder = (struct holder *)self;

    holder_end(holder);
    Py_DECREF(holder->label);
    Py_XDECREF(holder->task_reference);
    object_free(self);
}
