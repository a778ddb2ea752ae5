/* One scan of the detector: capture the graph, then confirm and resolve each cycle in it. */
#ifndef DAEMON_DEADLOCK_SCAN_H
#define DAEMON_DEADLOCK_SCAN_H

#include "daemon/deadlock/outcome.h"
#include "shm/core/table.h"

struct scan;

/* The memory for any number of scans. NULL if there is none. */
struct scan *scan_new(const struct agent *agent);
void scan_free(struct scan *scan);

/* Considers the waits whose order is at most max_order, skipping those that are known to be in no
 * cycle. */
struct scan_outcome scan_run(struct scan *scan, uint64_t max_order);

/*
 * Skips nothing. It also considers the waits that began before begun_ns, for a session may have
 * been stopped before it raised header.waits to its wait's order.
 */
struct scan_outcome scan_run_full(struct scan *scan, uint64_t max_order, int64_t begun_ns);

#endif
