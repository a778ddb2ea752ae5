#include "ready.h"

struct ready {
    PyObject ob_base;
    PyObject *result;
};

static PyTypeObject *ready_type;

PyObject *ready_new(PyObject *result)
{
    struct ready *ready = result != NULL ? PyObject_New(struct ready, ready_type) : NULL;

    if (ready == NULL) {
        Py_XDECREF(result);
        return NULL;
    }
    ready->result = result;
    return (PyObject *)ready;
}

static PyObject *ready_next(PyObject *self)
{
    PyObject *result = ((struct ready *)self)->result;

    if (result != Py_None)
        PyErr_SetObject(PyExc_StopIteration, result);
    return NULL;
}

/* Where the interpreter uses this in place of ready_next, it saves making a StopIteration. */
static PySendResult ready_send(PyObject *self, PyObject *Py_UNUSED(value), PyObject **result)
{
    *result = Py_NewRef(((struct ready *)self)->result);
    return PYGEN_RETURN;
}

static void ready_dealloc(PyObject *self)
{
    Py_DECREF(((struct ready *)self)->result);
    object_free(self);
}

bool ready_init(PyObject *module)
{
    static PyType_Slot slots[] = {{Py_am_await, PyObject_SelfIter}, {Py_am_send, ready_send},
                                  {Py_tp_iter, PyObject_SelfIter},  {Py_tp_iternext, ready_next},
                                  {Py_tp_dealloc, ready_dealloc},   {0}};
    static PyType_Spec spec = {"holdfast._core.Ready", sizeof(struct ready), 0, INTERNAL_TYPE,
                               slots};

    return type_add(module, &spec, &ready_type);
}
