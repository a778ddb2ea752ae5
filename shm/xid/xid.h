/*
 * Giving out and finishing transaction ids. Nobody waits for anybody.
 *
 * A session's cell holds its running outermost id. Ids finish in the order of the completion ring
 * (ring.h).
 */
#ifndef SHM_XID_XID_H
#define SHM_XID_XID_H

#include "shm/xid/ring.h"

enum xid_result {
    XID_OK,
    XID_JUMPING,      /* the daemon has frozen the counter: try again */
    XID_UNRESERVED,   /* the daemon has yet to reserve more ids */
    XID_HISTORY_FULL, /* the horizon is too far back */
    XID_NO_ROOM,      /* the file system is full */
};

enum xid_result xid_assign(const struct agent *agent, uint64_t *out);

/* All that follows needs the agent pinned. */

/* An inner id of the agent's running one, and its position in the log. */
enum xid_result xid_assign_inner(const struct agent *agent, uint64_t *out, uint64_t *out_position);

/* The outcome of an id below xid_next, OUTCOME_NONE if it is running. */
enum outcome xid_outcome(const struct table *table, uint64_t id);

/* For the reaper, which it pins: abandons a dead session's ids. Says if it held the horizon. */
bool xid_reap(const struct agent *agent, uint32_t index);

/*
 * The same for a dead session whose holds may be kept. Its running id stays, since whoever keeps
 * the holds may be finishing its work. Its snapshots go, since nobody can use them.
 */
bool xid_reap_snapshots(const struct agent *agent, uint32_t index);

#endif
