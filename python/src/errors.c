#include "errors.h"

static PyObject *base;

static struct {
    hf_status status;
    const char *name;
    const char *doc;
    PyObject *type;
} errors[] = {
    {HF_TIMEOUT, "holdfast.Timeout", "The lock or permit was not to be had in time.", NULL},
    {HF_CANCELED, "holdfast.Canceled", "An operator ended the wait.", NULL},
    {HF_DEADLOCK, "holdfast.Deadlock", "The wait could never end. Release and try again.", NULL},
    {HF_FULL, "holdfast.Full", "One of the daemon's limits is reached.", NULL},
    {HF_UNAVAILABLE, "holdfast.Unavailable", "No daemon answers.", NULL},
    {HF_LOST, "holdfast.Lost", "The lock table was retired. Stop the guarded work.", NULL},
    {HF_LAPSED, "holdfast.Lapsed", "The host lost its cluster keys. Stop the guarded work.", NULL},
};

#define ERROR_COUNT (sizeof errors / sizeof *errors)

static PyObject *make_error(size_t i)
{
    PyObject *bases = errors[i].status == HF_TIMEOUT ? PyTuple_Pack(2, base, PyExc_TimeoutError)
                                                     : PyTuple_Pack(1, base);
    PyObject *type;

    if (bases == NULL)
        return NULL;
    type = PyErr_NewExceptionWithDoc(errors[i].name, errors[i].doc, bases, NULL);
    Py_DECREF(bases);
    return type;
}

bool errors_init(PyObject *module)
{
    if (base == NULL)
        base = PyErr_NewExceptionWithDoc("holdfast.Error", "Any failure but misuse.", NULL, NULL);
    if (base == NULL || PyModule_AddType(module, (PyTypeObject *)base) < 0)
        return false;
    for (size_t i = 0; i < ERROR_COUNT; i++) {
        if (errors[i].type == NULL)
            errors[i].type = make_error(i);
        if (errors[i].type == NULL || PyModule_AddType(module, (PyTypeObject *)errors[i].type) < 0)
            return false;
    }
    return true;
}

static PyObject *type_for(hf_status status)
{
    if (status == HF_INVALID)
        return PyExc_ValueError;
    if (status == HF_NOT_HELD || status == HF_STATE || status == HF_FORKED)
        return PyExc_RuntimeError;
    if (status == HF_BUSY)
        status = HF_TIMEOUT;
    for (size_t i = 0; i < ERROR_COUNT; i++)
        if (errors[i].status == status)
            return errors[i].type;
    return base;
}

PyObject *error_text(const hf_session *session)
{
    const char *text = hf_errmsg(session);

    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

PyObject *error_raise(hf_status status, PyObject *text)
{
    if (text != NULL) {
        PyErr_SetObject(type_for(status), text);
        Py_DECREF(text);
    }
    return NULL;
}

void *error_misuse(const char *text)
{
    PyErr_SetString(PyExc_RuntimeError, text);
    return NULL;
}
