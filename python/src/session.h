/* SessionHolder: the holder behind a holdfast.Session, which is tied to no thread or task. */
#ifndef PYTHON_SESSION_H
#define PYTHON_SESSION_H

#include "core.h"

bool session_init(PyObject *module);

#endif
