/* The package's exceptions, and which status raises which. */
#ifndef PYTHON_ERRORS_H
#define PYTHON_ERRORS_H

#include "core.h"

bool errors_init(PyObject *module);

/* A copy of hf_errmsg(session), or NULL with an exception. */
PyObject *error_text(const hf_session *session);

/* Raises the status's exception, and consumes text, which may be NULL. Returns NULL. */
PyObject *error_raise(hf_status status, PyObject *text);

/* Raises RuntimeError. Returns NULL. */
void *error_misuse(const char *text);

#endif
