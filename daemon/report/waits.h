/*
 * Who waits for whom, in time and memory that are about linear in the holders and waiters of the
 * keys that are waited for. Each key is read at one instant, but different keys at different ones.
 */
#ifndef DAEMON_REPORT_WAITS_H
#define DAEMON_REPORT_WAITS_H

#include "daemon/report/wait_node.h"

/* False, with the query failed, without memory. Call wait_nodes_deinit in any case. */
bool wait_nodes_read(struct query *query, struct wait_nodes *waits);

#endif
