#include "poller.h"

#include "errors.h"
#include "fork.h"

/* The descriptor stays readable if there are more. */
enum {
    READY_MAX = 256
};

struct poller {
    PyObject ob_base;
    hf_poller *poller;
    uint64_t generation;
};

static PyTypeObject *poller_type;

static PyObject *poller_new(PyTypeObject *type, PyObject *Py_UNUSED(args),
                            PyObject *Py_UNUSED(keywords))
{
    struct poller *poller = object_new(type);
    hf_status status;

    if (poller == NULL)
        return NULL;
    poller->generation = fork_generation;
    status = hf_poller_create(&poller->poller);
    if (status == HF_OK)
        return (PyObject *)poller;
    object_free(poller);
    return error_raise(status, error_text(NULL));
}

static void poller_dealloc(PyObject *self)
{
    hf_poller_destroy(((struct poller *)self)->poller);
    object_free(self);
}

static hf_poller *usable(PyObject *self)
{
    struct poller *poller = (struct poller *)self;

    if (Py_TYPE(self) == poller_type && poller->generation == fork_generation)
        return poller->poller;
    return error_misuse("this event loop belongs to the parent process: make a new one");
}

bool poller_watch(PyObject *self, struct request *request)
{
    hf_poller *poller = usable(self);
    hf_status status;

    if (poller == NULL)
        return false;
    if (request->poller != NULL)
        hf_poller_remove(request->poller, request->locker->session);
    request->poller = NULL;
    status = hf_poller_add(poller, request->locker->session, request);
    if (status != HF_OK) {
        error_raise(status, error_text(NULL));
        return false;
    }
    request->poller = poller;
    Py_INCREF(self);
    Py_XDECREF(request->poller_object);
    request->poller_object = self;
    return true;
}

static PyObject *poller_fileno(PyObject *self, PyObject *Py_UNUSED(unused))
{
    hf_poller *poller = usable(self);

    return poller != NULL ? PyLong_FromLong(hf_poller_fd(poller)) : NULL;
}

static PyObject *poller_ready(PyObject *self, PyObject *Py_UNUSED(unused))
{
    hf_poller *poller = usable(self);
    /* This can run finalizers that end requests, so it comes before any is looked at. */
    PyObject *futures = poller != NULL ? PyList_New(0) : NULL;
    void *requests[READY_MAX];
    size_t count = futures != NULL ? hf_poller_ready(poller, requests, READY_MAX) : 0;

    for (size_t i = 0; i < count && futures != NULL; i++)
        if (PyList_Append(futures, ((struct request *)requests[i])->future) < 0)
            Py_CLEAR(futures);
    return futures;
}

bool poller_init(PyObject *module)
{
    static PyMethodDef methods[] = {{"fileno", poller_fileno, METH_NOARGS, NULL},
                                    {"ready", poller_ready, METH_NOARGS, NULL},
                                    {0}};
    static PyType_Slot slots[] = {
        {Py_tp_new, poller_new}, {Py_tp_dealloc, poller_dealloc}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"holdfast._core.Poller", sizeof(struct poller), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, slots};

    return type_add(module, &spec, &poller_type);
}
