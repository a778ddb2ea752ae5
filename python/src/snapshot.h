/* Snapshot: which transactions had finished at one moment. */
#ifndef PYTHON_SNAPSHOT_H
#define PYTHON_SNAPSHOT_H

#include "holds.h"

bool snapshot_init(PyObject *module);

/* The locker is a Session's, and has no pending request. */
PyObject *snapshot_take(struct locker *locker);

#endif
