/* Who waits for whom on the semaphores of one bucket. */
#ifndef DAEMON_REPORT_SEMAPHORE_WAITS_H
#define DAEMON_REPORT_SEMAPHORE_WAITS_H

#include "daemon/report/semaphores.h"
#include "daemon/report/wait_node.h"

void semaphore_waits_add(struct wait_nodes *waits, const struct semaphore_bucket *copy);

#endif
