/* The thread that gives back the table's unused memory, once a second. See shm/recovery/trim.h. */
#ifndef DAEMON_MANAGER_TRIMMER_H
#define DAEMON_MANAGER_TRIMMER_H

#include "shm/core/table.h"

struct trimmer;

/* The agent becomes the thread's. table_fd must stay open. 0 or a negative errno. */
int trimmer_start(struct trimmer **out, const struct agent *agent, int table_fd);

/* Stops the thread and frees it. NULL is ignored. */
void trimmer_stop(struct trimmer *trimmer);

#endif
