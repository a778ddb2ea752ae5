/* Releasing for a holder, and Held: what a with statement on a lock binds. */
#ifndef PYTHON_HOLD_H
#define PYTHON_HOLD_H

#include "request.h"

bool hold_init(PyObject *module);

/* The with statement that is entering or leaving a semaphore. This may run finalizers. */
struct statement hold_statement(const struct description *what);

/* What an acquisition returns to Python, given its final outcome. */
PyObject *hold_result(struct holder *holder, struct description *what, bool is_block,
                      enum outcome outcome, const struct grant *grant);

/* Releases one hold, or ends a transaction. Returns None, or NULL with an exception. */
PyObject *hold_release(struct holder *holder, struct description *what, uint32_t permit,
                       bool commit);

/* The same for the end of a with statement, which a fork child may pass without holding. */
PyObject *hold_leave_block(struct holder *holder, struct description *what,
                           const struct statement *statement, bool commit);

#endif
