/* What the host's sessions do with the local lock of a cluster key, as one of them needs to know.
 */
#ifndef SHM_CLUSTER_USE_H
#define SHM_CLUSTER_USE_H

#include "shm/lock/latch.h"
#include "shm/lock/peek.h"
#include "shm/lock/wait.h"

/* Whether a copied record is a hold from an earlier term. It is in no other host's way. */
bool use_has_lapsed(const struct table *table, const struct record_copy *record);

/*
 * What a session's ancestors hold of the key for which it asks. One that has ended, and is not yet
 * reaped, has no token that an exemption could fence out.
 */
enum heritage {
    HERITAGE_NONE,
    HERITAGE_HOLDS,     /* in this term, and in no mode that conflicts with the request */
    HERITAGE_EXEMPTION, /* a conflicting mode, from which the session would be exempt */
};

/* For the session's own filled record, which need not be linked. */
enum latch_result use_by_ancestors(const struct agent *agent, uint32_t index,
                                   struct deadline *deadline, enum heritage *out);

/*
 * wait_blockers for a petition: the sessions of this host that hold or await a conflicting mode.
 * Those of other hosts have no ids here.
 */
bool petition_blockers(const struct agent *agent, const struct wait *wait, int64_t deadline_ns,
                       struct slot_set *blockers);

#endif
