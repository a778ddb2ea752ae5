/*
 * Keeps KeyboardInterrupt from leaking a lock on Python 3.14 and later, where a with statement
 * goes:
 *
 * 1. The interpreter binds __exit__.
 * 2. It calls __enter__, which takes the lock.
 * 3. It runs signal handlers, as after any call, and one raises.
 * 4. The block has not begun, so the bound __exit__ is dropped without being called.
 *
 * There the bound __exit__ is a guard, which releases the lock if an exception drops it uncalled.
 */
#ifndef PYTHON_GUARD_H
#define PYTHON_GUARD_H

#include "holds.h"

struct guard;

typedef PyObject *exit_function(PyObject *self, PyObject *const *args, Py_ssize_t count);

bool guard_init(PyObject *module);
bool guard_is_needed(void);

/* Makes a method of a mutable type, which the function implements, bind as a guard. */
bool guard_install(PyTypeObject *type, const char *name, exit_function *function);

/* For __enter__, before it runs any Python: a new reference to its statement's guard, or NULL. */
struct guard *guard_claim(const struct description *what);

/* Consumes guard, which may be NULL. holder is who was granted the lock, or NULL if nobody was. */
void guard_arm(struct guard *guard, struct holder *holder);

#endif
