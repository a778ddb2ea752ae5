/* Survives SIGBUS in the table, which anyone who is admitted can truncate. */
#ifndef DAEMON_FILES_FAULT_H
#define DAEMON_FILES_FAULT_H

#include "shm/core/table.h"

/* Installs the handler, which adds to the eventfd wake_fd when it has found damage. */
void fault_init(int wake_fd);

/* Names the one table that is mapped, or NULL. No other thread may be using either. */
void fault_guard(const struct table *table, int fd);

/* Gives a truncated file its size back, as zeros. Safe in a signal handler. */
bool fault_mend_size(void);

/* Whether some of the guarded table has been replaced by zeros. */
bool fault_happened(void);

#endif
