/*
 * Deadlocks that the daemon cannot see. It takes each session to run on its own, but the holders
 * of one thread do not: a wait that blocks the thread stops its tasks, and the thread's own holds
 * last as long as its event loop runs.
 */
#ifndef PYTHON_STUCK_H
#define PYTHON_STUCK_H

#include "current.h"
#include "request.h"

/* Whether blocking the thread for this request would stop another holder that has a session. */
bool stuck_is_possible(const struct thread *thread, const struct request *request);

/* Whether a queued request that blocks the thread waits for such a holder, even through others. */
bool stuck_blocking(const struct thread *thread, const struct request *request);

/* Whether a queued request that a task awaits is directly behind a hold of the task's thread. */
bool stuck_awaiting(const struct thread *thread, const struct request *request);

#endif
