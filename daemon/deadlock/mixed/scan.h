/* The rest of a scan whose waits include some for semaphores, or some by nested sessions. */
#ifndef DAEMON_DEADLOCK_MIXED_SCAN_H
#define DAEMON_DEADLOCK_MIXED_SCAN_H

#include "daemon/deadlock/capture.h"
#include "daemon/deadlock/outcome.h"

struct mixed_scan;

/* The memory for any number of scans. NULL if there is none. The capture must outlast it. */
struct mixed_scan *mixed_scan_new(struct capture *capture);
void mixed_scan_free(struct mixed_scan *scan);

/* Goes on from capture_read_waits. Sets *resolved if it ends a wait or reorders a queue. */
enum scan_result mixed_scan_run(struct mixed_scan *scan, bool *resolved);

#endif
