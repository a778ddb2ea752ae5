/* A request that could not be settled at once: it needs a new session, or has to wait. */
#ifndef PYTHON_REQUEST_H
#define PYTHON_REQUEST_H

#include "holds.h"

struct request {
    PyObject ob_base;
    struct holder *holder;
    struct description *what;
    bool is_block; /* it is a with statement's, not an acquire's */
    int64_t timeout_ms, began_ms;
    struct pool *pool;
    struct locker *locker; /* while the library has the request */
    struct grant grant;
    bool is_reported; /* its grant has been returned to the coroutine that awaits it */

    /* While an event loop watches it. */
    PyObject *poller_object, *future;
    hf_poller *poller;
};

/* How an acquisition stands. */
enum outcome {
    OUTCOME_ERROR, /* an exception is raised */
    OUTCOME_GRANTED,
    OUTCOME_REFUSED, /* an acquire is to return False */
    OUTCOME_QUEUED,
    OUTCOME_NO_SESSION,
};

/* Whether the holder may acquire or release now. If not, raises RuntimeError. */
bool request_admits(const struct holder *holder);

/* Records a grant, or settles the locker and reports the failure. status is not HF_PENDING. */
enum outcome request_outcome(struct locker *locker, const struct description *what, bool is_block,
                             hf_status status, struct grant *grant);

/* Makes it its holder's pending request, and starts its clock. */
bool request_begin(struct request *request);

/* Whether it is still that. If not, raises RuntimeError. */
bool request_is_pending(const struct request *request);

/* Sets request->locker and returns OUTCOME_QUEUED, unless a session has to be opened first. */
enum outcome request_borrow(struct request *request);

int64_t request_time_left_ms(const struct request *request);

/* Takes what the library said of it. Unless that is HF_PENDING, the request is over. */
enum outcome request_advance(struct request *request, hf_status status);

/* Ends a queued request that can never be granted, with Deadlock unless it just has been. */
enum outcome request_fail_stuck(struct request *request, bool is_awaited);

/* Ends it, if it is pending, and leaves the holder with what it had before. Raises nothing. */
void request_withdraw(struct request *request);

#endif
