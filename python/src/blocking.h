/* Waiting that blocks the thread, with the GIL released. */
#ifndef PYTHON_BLOCKING_H
#define PYTHON_BLOCKING_H

#include "current.h"
#include "request.h"

/* Takes a new request to its end: granted, refused or an error. */
enum outcome blocking_run(struct thread *thread, struct request *request);

#endif
