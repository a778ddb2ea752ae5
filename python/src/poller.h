/* Poller: one descriptor through which an event loop hears of all its requests. */
#ifndef PYTHON_POLLER_H
#define PYTHON_POLLER_H

#include "request.h"

bool poller_init(PyObject *module);

/* Has the poller give out request->future when the queued request has its result. */
bool poller_watch(PyObject *poller, struct request *request);

#endif
