/* Lock, Semaphore and transaction: making, showing and pickling descriptions. */
#ifndef PYTHON_TYPES_H
#define PYTHON_TYPES_H

#include "description.h"

bool types_init(PyObject *module);

/* Converters for "O&": to a borrowed struct description *, and from a path or None to its pool. */
int convert_description(PyObject *object, void *description);
int convert_socket(PyObject *object, void *out);

#endif
