/* Who waits for whom on the locks of one bucket. */
#ifndef DAEMON_REPORT_LOCK_WAITS_H
#define DAEMON_REPORT_LOCK_WAITS_H

#include "daemon/report/petitions.h"

/* The copy is from bucket_read, and was made after the petitions were read. */
void lock_waits_add(struct wait_nodes *waits, const struct bucket_copy *copy,
                    const struct petitions *petitions);

#endif
