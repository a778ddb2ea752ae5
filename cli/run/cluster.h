/* Taking a cluster key for a run, and the times at which its command must stop. */
#ifndef CLI_RUN_CLUSTER_H
#define CLI_RUN_CLUSTER_H

#include "cli/run/job.h"

/* How long before the hold would lapse each signal is sent. */
struct margins {
    int64_t term_ns, kill_ns;
};

static inline hf_key cluster_key(const struct job *job)
{
    return hf_cluster_name(job->names[0]);
}

/*
 * Takes the key by the job's deadline, and sets HOLDFAST_TOKEN. It waits on while the hold has so
 * little time left that the command would be told to stop at once. If that is why it gives up,
 * *refusal says so; it is NULL where hf_errmsg does.
 */
hf_status cluster_take(const struct job *job, hf_session *session, struct margins *margins,
                       const char **refusal);

#endif
