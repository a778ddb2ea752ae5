/* --robust: telling a command that an earlier one was killed. */
#ifndef CLI_RUN_ROBUST_H
#define CLI_RUN_ROBUST_H

#include "cli/run/child.h"
#include "cli/run/job.h"

/*
 * For a session that has just taken the job's lock. From now on its death marks the key, and
 * HOLDFAST_ABANDONED says whether it is marked already.
 */
hf_status robust_begin(const struct job *job, hf_session *session);

/* Sets or clears the mark, as the command's end asks. Says so if that fails. */
void robust_end(const struct job *job, hf_session *session, const struct outcome *outcome);

#endif
