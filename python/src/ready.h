/* An awaitable that has its result already, and costs much less than a coroutine. */
#ifndef PYTHON_READY_H
#define PYTHON_READY_H

#include "core.h"

bool ready_init(PyObject *module);

/* Consumes result, which may be NULL, and is neither a tuple nor an exception. */
PyObject *ready_new(PyObject *result);

#endif
