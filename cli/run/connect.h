/* Talking to the daemon within the job's deadline, through a restart if need be. */
#ifndef CLI_RUN_CONNECT_H
#define CLI_RUN_CONNECT_H

#include "cli/common/query.h"
#include "cli/run/job.h"

/*
 * Opens a session and, unless keep_fd is NULL, gets a descriptor from hf_keep_fd. Returns an exit
 * code, and has said what went wrong. If -w runs out on a silent daemon, both calls here exit.
 */
int connect_session(const struct job *job, hf_session **session, int *keep_fd);

/* As query, for a job that has a session already. */
int connect_query(const struct job *job, json_object *request, struct answer *answer);

#endif
