/* What the daemon needs of the kernel. It checks before it touches any file. */
#ifndef DAEMON_BASE_PREREQUISITES_H
#define DAEMON_BASE_PREREQUISITES_H

#include "daemon/base/problem.h"

/* Fails if a system call that it cannot do without is refused. Of the others it only warns. */
bool prerequisites_check(struct problem *problem);

#endif
