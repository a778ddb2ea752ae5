/*
 * How a program learns that an HF_ASYNC request has its result: through the session's own eventfd,
 * and through its poller. The process's lock guards all that is here.
 */
#ifndef CLIENT_CORE_READY_H
#define CLIENT_CORE_READY_H

#include "client/core/owned_fd.h"
#include "client/holdfast.h"

struct hf_poller {
    struct link members;
    struct link ready;     /* the members with a result to report, newest first */
    struct owned_fd event; /* readable exactly while ready is not empty */
    uint64_t epoch;        /* of the process that made it */
};

/* A session's part. */
struct readiness {
    struct owned_fd event; /* hf_fd's, readable exactly while has_result */
    hf_poller *poller;     /* or NULL */
    void *data;
    struct link in_members;
    struct link in_ready; /* while is_unreported, if there is a poller */
    bool has_result;
    bool is_unreported; /* no poller has given that result */
};

/* Opens an eventfd, unless it is open. 0 or a negative errno. */
int ready_open_event_locked(struct owned_fd *event);

/* Announces a result, and takes the announcement back. Both take the lock. */
void ready_post(struct readiness *readiness);
void ready_clear(struct readiness *readiness);

void ready_join_locked(struct readiness *readiness, hf_poller *poller, void *data);
void ready_leave_locked(struct readiness *readiness);

/* Takes the oldest report of a poller that has one, and returns its data. */
void *ready_take_locked(hf_poller *poller);

#endif
