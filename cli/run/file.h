/* The file of --file, which is locked with flock(2) as well as under a name. */
#ifndef CLI_RUN_FILE_H
#define CLI_RUN_FILE_H

#include "cli/run/job.h"

/* Opens or creates job->path, and makes its key the job's name. Returns an exit code. */
int file_open(struct job *job, int *fd);

/* Takes the flock within the job's deadline. 0, -EWOULDBLOCK or another negative errno. */
int file_lock(const struct job *job, int fd);

#endif
