/* The threads that run jobs. They are started as they are needed, and each has its own agent. */
#ifndef DAEMON_JOBS_WORKERS_H
#define DAEMON_JOBS_WORKERS_H

#include "daemon/jobs/job.h"
#include "daemon/jobs/roster.h"

enum {
    WORKER_COUNT = 8,
    WORKERS_QUEUE_MAX = 256,
};

/* NULL without memory. A job that finds the table retired adds to the eventfd wake_fd. */
struct workers *workers_new(int wake_fd);

/* Waits for the running jobs, and ends the queued ones. workers_submit fails from then on. */
void workers_stop(struct workers *workers);
void workers_free(struct workers *workers);

/* Before workers_attach: the table's file, which must stay open until workers_detach returns. */
void workers_set_table_file(struct workers *workers, int table_fd);

/* Gives later jobs a table. */
void workers_attach(struct workers *workers, const struct agent agents[WORKER_COUNT],
                    const struct registry *registry);

/* Gives later jobs this explanation instead, and waits for those that still use a table. */
void workers_detach(struct workers *workers, const char *outage);

/* Keeps a copy of the descriptor, which locks no byte, of the latest table's liveness file. */
void workers_set_liveness(struct workers *workers, int liveness_fd);

/*
 * For a job: a copy of that descriptor, which is the caller's to close, or -1. Unless roster is
 * NULL, it gets the sessions that the latest table had, even if that is out of service.
 */
int workers_recall(const struct job_context *context, struct roster *roster);

/*
 * For a job whose peer is not reading: whether it must give up, because its table or the daemon is
 * going or, if it is overdue, because another job needs the thread.
 */
bool workers_need_back(const struct job_context *context, bool overdue);

#endif
