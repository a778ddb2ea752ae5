/* --slots: taking permits of a semaphore in place of a lock. */
#ifndef CLI_RUN_SLOTS_H
#define CLI_RUN_SLOTS_H

#include "cli/run/job.h"

/* Takes the job's permits, and puts their numbers in HOLDFAST_SLOTS. */
hf_status slots_take(const struct job *job, hf_session *session, int64_t timeout_ms);

#endif
