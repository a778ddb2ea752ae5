/* Request as a Python object: the steps that holdfast._awaiting takes to await one. */
#ifndef PYTHON_AWAITING_H
#define PYTHON_AWAITING_H

#include "request.h"

bool awaiting_init(PyObject *module);

/* A request that has not begun. Dropping one that is pending withdraws it. */
struct request *awaiting_new_request(struct holder *holder, struct description *what, bool is_block,
                                     int64_t timeout_ms, struct statement statement);

/* The coroutine that takes the request to its end. Consumes request, which may be NULL. */
PyObject *awaiting_coroutine(struct request *request);

#endif
