#include "types.h"

#include "fork.h"
#include "guard.h"
#include "methods.h"

#include <structmember.h>

static PyTypeObject *types[KIND_TRANSACTION + 1];

static const char *const mode_names[] = {
    [HF_ACCESS_SHARE] = "ACCESS_SHARE",
    [HF_ROW_SHARE] = "ROW_SHARE",
    [HF_ROW_EXCLUSIVE] = "ROW_EXCLUSIVE",
    [HF_SHARE_UPDATE_EXCLUSIVE] = "SHARE_UPDATE_EXCLUSIVE",
    [HF_SHARE] = "SHARE",
    [HF_SHARE_ROW_EXCLUSIVE] = "SHARE_ROW_EXCLUSIVE",
    [HF_EXCLUSIVE] = "EXCLUSIVE",
    [HF_ACCESS_EXCLUSIVE] = "ACCESS_EXCLUSIVE",
};

int convert_description(PyObject *object, void *description)
{
    for (enum kind kind = KIND_LOCK; kind <= KIND_TRANSACTION; kind++) {
        if (Py_TYPE(object) == types[kind]) {
            *(struct description **)description = (struct description *)object;
            return 1;
        }
    }
    PyErr_SetString(PyExc_TypeError, "expected a Lock, a Semaphore or a transaction");
    return 0;
}

int convert_socket(PyObject *object, void *out)
{
    struct pool **pool = out;
    PyObject *path;

    *pool = NULL;
    if (object == Py_None)
        return 1;
    if (!PyUnicode_FSConverter(object, &path))
        return 0;
    fork_check();
    *pool = pool_named(PyBytes_AsString(path));
    Py_DECREF(path);
    return *pool != NULL;
}

static PyObject *description_new(struct description *fields)
{
    struct description *what = object_new(types[fields->kind]);

    if (what == NULL)
        return NULL;
    fields->ob_base = what->ob_base;
    *what = *fields;
    Py_XINCREF(what->key.object);
    return (PyObject *)what;
}

/* A death in these modes leaves a mark, but only the two strongest can set one by hand. */
static bool cannot_mark(hf_mode mode)
{
    return mode == HF_ROW_EXCLUSIVE || mode == HF_SHARE_UPDATE_EXCLUSIVE ||
           mode == HF_SHARE_ROW_EXCLUSIVE;
}

static PyObject *lock_new(PyTypeObject *Py_UNUSED(type), PyObject *args, PyObject *keywords)
{
    static const char *names[] = {"key", "mode", "timeout", "robust", "cluster", "socket", NULL};
    struct description lock = {.kind = KIND_LOCK, .mode = HF_EXCLUSIVE, .timeout_ms = HF_FOREVER};
    int is_robust = 0, is_cluster = 0;

    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&|O&$O&ppO&:Lock", (char **)names,
                                     convert_key, &lock.key, convert_mode, &lock.mode,
                                     convert_timeout, &lock.timeout_ms, &is_robust, &is_cluster,
                                     convert_socket, &lock.pool))
        return NULL;
    lock.is_robust = is_robust;
    lock.is_cluster = is_cluster;
    if (lock.is_robust && lock.is_cluster)
        return PyErr_Format(PyExc_ValueError,
                            "a cluster lock cannot be robust: have the store check its token");
    if (lock.is_cluster && !key_move_to_cluster(&lock.key))
        return NULL;
    if (lock.is_robust && cannot_mark(lock.mode))
        return PyErr_Format(PyExc_ValueError,
                            "a robust lock cannot be in %s mode: write under EXCLUSIVE",
                            mode_names[lock.mode]);
    return description_new(&lock);
}

static PyObject *semaphore_new(PyTypeObject *Py_UNUSED(type), PyObject *args, PyObject *keywords)
{
    static const char *names[] = {"key", "limit", "timeout", "socket", NULL};
    struct description semaphore = {.kind = KIND_SEMAPHORE, .timeout_ms = HF_FOREVER};

    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&O&|$O&O&:Semaphore", (char **)names,
                                     convert_key, &semaphore.key, convert_limit, &semaphore.limit,
                                     convert_timeout, &semaphore.timeout_ms, convert_socket,
                                     &semaphore.pool))
        return NULL;
    return description_new(&semaphore);
}

static PyObject *transaction_new(PyTypeObject *Py_UNUSED(type), PyObject *args, PyObject *keywords)
{
    static const char *names[] = {"socket", NULL};
    struct description transaction = {.kind = KIND_TRANSACTION};

    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O&:transaction", (char **)names,
                                     convert_socket, &transaction.pool))
        return NULL;
    return description_new(&transaction);
}

static void description_dealloc(PyObject *self)
{
    struct description *what = (struct description *)self;

    if (what->weak_references != NULL)
        PyObject_ClearWeakRefs(self);
    Py_XDECREF(what->key.object);
    object_free(self);
}

static PyObject *description_repr(PyObject *self)
{
    const struct description *what = (struct description *)self;

    if (what->kind == KIND_SEMAPHORE)
        return PyUnicode_FromFormat("<holdfast.Semaphore %R of %u>", what->key.object, what->limit);
    return PyUnicode_FromFormat("<holdfast.Lock %R in %s mode%s%s>", what->key.object,
                                mode_names[what->mode], what->is_robust ? ", robust" : "",
                                what->is_cluster ? ", cluster" : "");
}

/* Half a millisecond less, so that rounding up gives the same timeout again. */
static PyObject *pickled_timeout(int64_t timeout_ms)
{
    if (timeout_ms == HF_FOREVER)
        Py_RETURN_NONE;
    return PyFloat_FromDouble(timeout_ms > 0 ? ((double)timeout_ms - 0.5) / 1000 : 0);
}

static PyObject *description_reduce(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const struct description *what = (struct description *)self;
    const char *socket = what->pool != NULL ? what->pool->path : NULL;
    PyObject *copyreg = PyImport_ImportModule("copyreg");
    PyObject *make = copyreg != NULL ? PyObject_GetAttrString(copyreg, "__newobj_ex__") : NULL;

    Py_XDECREF(copyreg);
    if (what->kind == KIND_SEMAPHORE)
        return Py_BuildValue("N(O(OI){sNsy})", make, Py_TYPE(self), what->key.object, what->limit,
                             "timeout", pickled_timeout(what->timeout_ms), "socket", socket);
    return Py_BuildValue("N(O(Oi){sNsysOsO})", make, Py_TYPE(self), what->key.object,
                         (int)what->mode, "timeout", pickled_timeout(what->timeout_ms), "socket",
                         socket, "robust", what->is_robust ? Py_True : Py_False, "cluster",
                         what->is_cluster ? Py_True : Py_False);
}

/* A transaction has only those from BLOCK_METHODS on. */
enum {
    BLOCK_METHODS = 4
};

static PyMethodDef methods[] = {
    {"acquire", METHOD(method_acquire), METH_VARARGS | METH_KEYWORDS,
     "acquire($self, /, blocking=True, timeout=-1)\n--\n\n"
     "Acquire for the calling task or thread, and return whether that succeeded."},
    {"acquire_async", METHOD(method_acquire_async), METH_VARARGS | METH_KEYWORDS,
     "acquire_async($self, /, timeout=None)\n--\n\n"
     "Return a coroutine that acquires for the task which called this method."},
    {"release", method_release, METH_NOARGS,
     "release($self, /)\n--\n\nGive up the caller's latest hold, or raise RuntimeError."},
    {"__reduce__", description_reduce, METH_NOARGS, NULL},
    [BLOCK_METHODS] = {"__enter__", method_enter, METH_NOARGS, NULL},
    {"__exit__", METHOD(method_exit), METH_FASTCALL, NULL},
    {"__aenter__", method_aenter, METH_NOARGS, NULL},
    {"__aexit__", METHOD(method_aexit), METH_FASTCALL, NULL},
    {0},
};

static bool add(PyObject *module, enum kind kind, const char *name, newfunc make, const char *doc)
{
    static PyMemberDef members[] = {{"__weaklistoffset__", T_PYSSIZET,
                                     offsetof(struct description, weak_references), READONLY, NULL},
                                    {0}};
    bool has_key = kind != KIND_TRANSACTION;
    PyType_Slot slots[] = {{Py_tp_new, make},
                           {Py_tp_doc, (void *)doc},
                           {Py_tp_dealloc, description_dealloc},
                           {Py_tp_members, members},
                           {Py_tp_methods, has_key ? methods : methods + BLOCK_METHODS},
                           {has_key ? Py_tp_repr : 0, description_repr},
                           {0}};
    PyType_Spec spec = {name, sizeof(struct description), 0, Py_TPFLAGS_DEFAULT, slots};

    if (!type_add(module, &spec, &types[kind]))
        return false;
    return !guard_is_needed() || (guard_install(types[kind], "__exit__", method_exit) &&
                                  guard_install(types[kind], "__aexit__", method_aexit));
}

bool types_init(PyObject *module)
{
    for (hf_mode mode = HF_ACCESS_SHARE; mode <= HF_ACCESS_EXCLUSIVE; mode++)
        if (PyModule_AddIntConstant(module, mode_names[mode], mode) < 0)
            return false;
    return add(module, KIND_LOCK, "holdfast.Lock", lock_new,
               "Lock(key, mode=EXCLUSIVE, *, timeout=None, robust=False, cluster=False, "
               "socket=None)\n--\n\n"
               "A re-entrant lock between the tasks, threads and processes of this host,\n"
               "or with cluster=True of every host in its cluster.\n\n"
               "The object only describes the lock, so it may be shared, pickled or dropped.\n"
               "The timeout, in seconds, is that of with statements.") &&
           add(module, KIND_SEMAPHORE, "holdfast.Semaphore", semaphore_new,
               "Semaphore(key, limit, *, timeout=None, socket=None)\n--\n\n"
               "Permits numbered from 0 to limit - 1. A with statement binds the number.") &&
           add(module, KIND_TRANSACTION, "holdfast.transaction", transaction_new,
               "transaction(socket=None)\n--\n\n"
               "A block at whose end all that was acquired in it is released. It nests.");
}
