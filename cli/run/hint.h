/*
 * Telling the user that a run waits for one that encloses it. That is no deadlock if the inner run
 * was left in the background, and nobody but the user knows whether it was.
 */
#ifndef CLI_RUN_HINT_H
#define CLI_RUN_HINT_H

#include "cli/run/job.h"

/*
 * Call these around a wait of the session, once. The wait must keep its place in the queue, so a
 * thread asks the daemon meanwhile. hint_stop does not wait for a daemon that is slow to answer.
 */
void hint_start(const struct job *job, const hf_session *session);
void hint_stop(void);

#endif
