/* Who waits for whom on the locks of one bucket. */
#ifndef DAEMON_REPORT_LOCK_WAITS_H
#define DAEMON_REPORT_LOCK_WAITS_H

#include "daemon/report/wait_node.h"

/* The copy is from bucket_read. */
void lock_waits_add(struct wait_nodes *waits, const struct bucket_copy *copy);

#endif
