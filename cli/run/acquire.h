/* Taking what a job asks for, and giving it up. */
#ifndef CLI_RUN_ACQUIRE_H
#define CLI_RUN_ACQUIRE_H

#include "cli/run/cluster.h"

struct hold {
    hf_session *session;
    int keep_fd;            /* from hf_keep_fd, or -1 */
    int file_fd;            /* with --file, else -1 */
    struct margins margins; /* with --cluster */
    const char *refusal;    /* why the lock was not to be had, unless hf_errmsg says it */
};

/*
 * Takes the job's locks, and prepares the descriptors and the environment that the command
 * inherits. If it returns false, it has said why and set *code, which -E may make 0. Release the
 * hold either way.
 */
bool acquire(struct job *job, struct hold *hold, int *code);

/* Frees the locks at once, even if other processes still have the descriptors. */
void hold_release(struct hold *hold);

#endif
