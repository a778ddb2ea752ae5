#include "session.h"

#include "fork.h"
#include "hold.h"
#include "holder.h"
#include "methods.h"
#include "snapshot.h"
#include "types.h"

static PyTypeObject *session_type;

static PyObject *session_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    struct holder *holder;
    struct pool *pool;
    PyObject *label;

    fork_check();
    if (!PyArg_ParseTuple(args, "O&U:Session", convert_socket, &pool, &label) ||
        (pool == NULL && (pool = pool_default()) == NULL))
        return NULL;
    holder = holder_new(type, HOLDER_SESSION, label);
    while (holder != NULL && holds_borrow(holder, pool, true) == NULL)
        if (!pool_fill(pool, 1))
            Py_CLEAR(holder);
    return (PyObject *)holder;
}

/* The session's locker, if it can be used now. Otherwise NULL, with an exception. */
static struct locker *usable(PyObject *self)
{
    struct holder *holder = (struct holder *)self;

    fork_check();
    return request_admits(holder) ? holder->lockers : NULL;
}

static PyObject *session_close(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct holder *holder = (struct holder *)self;

    fork_check();
    if (holder->has_ended)
        Py_RETURN_NONE;
    if (!request_admits(holder))
        return NULL;
    holder->has_ended = true;
    holds_give_up(holder->lockers);
    Py_RETURN_NONE;
}

static PyObject *session_acquire(PyObject *self, PyObject *argument)
{
    struct description *what;
    struct thread *thread = convert_description(argument, &what) ? current_thread() : NULL;

    if (thread == NULL)
        return NULL;
    return acquire_for(thread, (struct holder *)self, what, true, what->timeout_ms);
}

static PyObject *session_release(PyObject *self, PyObject *args)
{
    struct description *what;
    uint32_t permit = ANY_PERMIT;
    int commit = 1;

    if (!PyArg_ParseTuple(args, "O&|pO&", convert_description, &what, &commit, convert_permit,
                          &permit))
        return NULL;
    fork_check();
    return hold_release((struct holder *)self, what, permit, commit);
}

static PyObject *session_id(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct holder *holder = (struct holder *)self;

    fork_check();
    if (holder->has_ended && !request_admits(holder))
        return NULL;
    return PyLong_FromUnsignedLongLong(hf_session_id(holder->lockers->session));
}

static PyObject *session_xid(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct locker *locker = usable(self);
    hf_status status;
    hf_xid xid;

    if (locker == NULL)
        return NULL;
    status = hf_xid_assign(locker->session, &xid);
    return status == HF_OK ? PyLong_FromUnsignedLongLong(xid) : holds_fail(locker, status);
}

static PyObject *session_snapshot(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct locker *locker = usable(self);

    return locker != NULL ? snapshot_take(locker) : NULL;
}

bool session_init(PyObject *module)
{
    static PyMethodDef methods[] = {{"close", session_close, METH_NOARGS, NULL},
                                    {"acquire", session_acquire, METH_O, NULL},
                                    {"release", session_release, METH_VARARGS, NULL},
                                    {"id", session_id, METH_NOARGS, NULL},
                                    {"xid", session_xid, METH_NOARGS, NULL},
                                    {"snapshot", session_snapshot, METH_NOARGS, NULL},
                                    {0}};
    static PyType_Slot slots[] = {
        {Py_tp_new, session_new}, {Py_tp_dealloc, holder_dealloc}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"holdfast._core.SessionHolder", sizeof(struct holder), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, slots};

    return type_add(module, &spec, &session_type);
}
