#include "snapshot.h"

#include "errors.h"
#include "fork.h"
#include "request.h"

struct snapshot {
    PyObject ob_base;
    struct holder *holder;
    struct snapshot_link link;
};

static PyTypeObject *snapshot_type;

PyObject *snapshot_take(struct locker *locker)
{
    struct snapshot *snapshot = object_new(snapshot_type);
    hf_status status;

    if (snapshot == NULL)
        return NULL;
    status = hf_snapshot_take(locker->session, &snapshot->link.snapshot);
    if (status != HF_OK) {
        object_free(snapshot);
        return holds_fail(locker, status);
    }
    snapshot->holder = (struct holder *)Py_NewRef((PyObject *)locker->holder);
    snapshot->link.depth = locker->depth;
    LIST_INSERT_HEAD(&locker->snapshots, &snapshot->link, link);
    return (PyObject *)snapshot;
}

static hf_snapshot *usable(PyObject *self)
{
    struct snapshot *snapshot = (struct snapshot *)self;

    fork_check();
    if (snapshot->link.snapshot == NULL)
        return error_misuse("the snapshot was released, or its transaction or session has ended");
    return request_admits(snapshot->holder) ? snapshot->link.snapshot : NULL;
}

/* While another thread waits on the session, the snapshot is left to go with its owner. */
static PyObject *snapshot_release(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct snapshot *snapshot = (struct snapshot *)self;

    fork_check();
    if (snapshot->link.snapshot != NULL) {
        if (snapshot->holder->request == NULL)
            hf_snapshot_release(snapshot->link.snapshot);
        snapshot->link.snapshot = NULL;
        LIST_REMOVE(&snapshot->link, link);
    }
    Py_RETURN_NONE;
}

static PyObject *snapshot_enter(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return usable(self) != NULL ? Py_NewRef(self) : NULL;
}

static PyObject *snapshot_visible(PyObject *self, PyObject *argument)
{
    hf_xid xid;
    hf_snapshot *snapshot = convert_xid(argument, &xid) ? usable(self) : NULL;
    hf_visibility visibility;

    if (snapshot == NULL)
        return NULL;
    visibility = hf_snapshot_visible(snapshot, xid);
    return visibility == HF_UNKNOWN ? Py_NewRef(Py_None)
                                    : PyBool_FromLong(visibility == HF_VISIBLE);
}

static void snapshot_dealloc(PyObject *self)
{
    Py_DECREF(snapshot_release(self, NULL));
    Py_DECREF(((struct snapshot *)self)->holder);
    object_free(self);
}

bool snapshot_init(PyObject *module)
{
    static PyMethodDef methods[] = {
        {"visible", snapshot_visible, METH_O,
         "visible($self, xid, /)\n--\n\n"
         "Whether the transaction's work is to be seen. None if it was abandoned or forgotten."},
        {"release", snapshot_release, METH_NOARGS,
         "release($self, /)\n--\n\nRelease it before its transaction or session ends."},
        {"__enter__", snapshot_enter, METH_NOARGS, NULL},
        {"__exit__", snapshot_release, METH_VARARGS, NULL},
        {0}};
    static PyType_Slot slots[] = {
        {Py_tp_doc, (void *)"Which transactions had finished when Session.snapshot() was called."},
        {Py_tp_dealloc, snapshot_dealloc},
        {Py_tp_methods, methods},
        {0}};
    static PyType_Spec spec = {"holdfast.Snapshot", sizeof(struct snapshot), 0, INTERNAL_TYPE,
                               slots};

    return type_add(module, &spec, &snapshot_type);
}
