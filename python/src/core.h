/*
 * What every file of the extension starts with. The GIL guards all of its data. A session is used
 * without the GIL only while its holder has a pending request, which keeps all other calls out.
 */
#ifndef PYTHON_CORE_H
#define PYTHON_CORE_H

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <holdfast.h>

/* The flags of a type whose instances only the extension makes. */
#define INTERNAL_TYPE \
    (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION)

/* For a method whose signature is not PyCFunction's, as its flags say. */
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* Asks the running interpreter, which may be later than the headers. */
static inline bool python_is_at_least(const char *version)
{
    return strverscmp(Py_GetVersion(), version) >= 0;
}

/* Makes a type, unless an earlier import has, and adds it to the module. */
static inline bool type_add(PyObject *module, PyType_Spec *spec, PyTypeObject **type)
{
    if (*type == NULL)
        *type = (PyTypeObject *)PyType_FromSpec(spec);
    return *type != NULL && PyModule_AddType(module, *type) == 0;
}

/* A zeroed instance, or NULL. No type here is tracked by the collector, so this runs no Python. */
static inline void *object_new(PyTypeObject *type)
{
    return PyType_GenericAlloc(type, 0);
}

/* The last step of a tp_dealloc. */
static inline void object_free(void *object)
{
    PyObject *type = (PyObject *)Py_TYPE((PyObject *)object);

    PyObject_Free(object);
    Py_DECREF(type);
}

#endif
