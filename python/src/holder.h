/* The beginning and the end of a holder. */
#ifndef PYTHON_HOLDER_H
#define PYTHON_HOLDER_H

#include "holds.h"

/* An instance of a type that starts with struct holder. label is a str. NULL with an exception. */
struct holder *holder_new(PyTypeObject *type, enum holder_kind kind, PyObject *label);

/* The tp_dealloc of those types. */
void holder_dealloc(PyObject *self);

/* Gives up all that the holder has or awaits, with a ResourceWarning. Raises nothing. */
void holder_end(struct holder *holder);

/* The warning alone, if the holder has anything. */
void holder_warn_if_holding(struct holder *holder);

#endif
