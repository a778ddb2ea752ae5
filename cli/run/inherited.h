/*
 * The descriptors by which outer runs keep their locks, as an inner run inherits them. They must
 * reach the inner command, which is one of the outer command's steps. But if the inner run waits
 * for such a lock, its own copy would keep that lock for ever once the outer run has gone.
 *
 * A descriptor from hf_keep_fd is read-only, and its offset is twice its session's id plus one, cut
 * to 32 bits. A run gives the descriptor of its --file the same offset.
 */
#ifndef CLI_RUN_INHERITED_H
#define CLI_RUN_INHERITED_H

#include "cli/run/job.h"

/* False if this process has surely inherited none. It costs a few system calls. */
bool inherited_may_exist(void);

/* Marks a file's descriptor as belonging with keep_fd, for inner runs to recognize. */
void inherited_pair(int keep_fd, int file_fd);

/*
 * Closes those of the sessions that hold any of the job's names, unless the job is exempt from
 * their locks, and sets *closed if there were any. session, keep_fd and file_fd (or -1) are the
 * job's own. Returns an exit code.
 */
int inherited_close_holders(const struct job *job, uint64_t session, int keep_fd, int file_fd,
                            bool *closed);

#endif
