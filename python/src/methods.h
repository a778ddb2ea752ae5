/* The methods that acquire and release a description, for the holder that calls them. */
#ifndef PYTHON_METHODS_H
#define PYTHON_METHODS_H

#include "current.h"

/* Acquires for any holder, blocking the thread if it must. */
PyObject *acquire_for(struct thread *thread, struct holder *holder, struct description *what,
                      bool is_block, int64_t timeout_ms);

PyObject *method_enter(PyObject *self, PyObject *unused);
PyObject *method_exit(PyObject *self, PyObject *const *args, Py_ssize_t count);
PyObject *method_aenter(PyObject *self, PyObject *unused);
PyObject *method_aexit(PyObject *self, PyObject *const *args, Py_ssize_t count);
PyObject *method_acquire(PyObject *self, PyObject *args, PyObject *keywords);
PyObject *method_acquire_async(PyObject *self, PyObject *args, PyObject *keywords);
PyObject *method_release(PyObject *self, PyObject *unused);

#endif
