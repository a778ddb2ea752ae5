/* What work on a worker thread is given: queries from the socket, and scrapes of the metrics. */
#ifndef DAEMON_JOBS_JOB_H
#define DAEMON_JOBS_JOB_H

#include "daemon/base/registry.h"

#include <sys/types.h>

/* Valid, with all that it points to, until the job returns. */
struct job_context {
    /* This thread's own, on the table in service. Both are NULL while there is no such table. */
    const struct agent *agent;
    const struct registry *registry;
    int table_fd;       /* of that table's file, or -1 */
    const char *outage; /* if there is none: why, and the remedy */
    int64_t started_s;  /* when the daemon started, on the wall clock */
};

/* From SO_PEERCRED. */
struct peer {
    pid_t pid; /* 0 if it has none in the daemon's PID namespace */
    uid_t uid;
    gid_t gid;
};

/* Where a query's output goes. */
struct sink {
    /*
     * Takes any number of bytes, and may sleep while the peer is slow, so hold no mutex. False,
     * from then on, once the peer has gone or been dropped: stop and return.
     */
    bool (*write)(struct sink *sink, const void *bytes, size_t size);
};

/* Embed it in what the work needs. */
struct job {
    /*
     * Called exactly once, and may free the job: on a worker, or with a NULL context on the main
     * thread if the daemon stops first. To get back to the event loop, use event_active.
     */
    void (*run)(struct job *job, const struct job_context *context);
    struct job *next; /* the queue's */
};

struct workers;

/* Queues a job, and never waits. 0, or -EBUSY if too many are queued. */
int workers_submit(struct workers *workers, struct job *job);

#endif
