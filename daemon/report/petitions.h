/* The sessions that wait for this host to be granted a cluster key, by key. */
#ifndef DAEMON_REPORT_PETITIONS_H
#define DAEMON_REPORT_PETITIONS_H

#include "daemon/base/host_wait.h"
#include "daemon/report/wait_node.h"

struct petitions {
    struct host_wait *items;
    size_t count;
};

/* False, with the query failed, without memory. Free out->items in any case. */
bool petitions_read(struct query *query, struct petitions *out);

/* Those of them that are for one key. They are borrowed. */
struct petitions petitions_for(const struct petitions *all, struct key key);

/* Notes the waits that no local lock is in the way of, and the host that blocks each. */
void petitions_note_waits(const struct petitions *petitions, struct wait_nodes *waits);

#endif
