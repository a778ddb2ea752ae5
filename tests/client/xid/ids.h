/* Short forms of the calls on transaction ids. Each fails the test if its call fails. */
#ifndef TESTS_CLIENT_XID_IDS_H
#define TESTS_CLIENT_XID_IDS_H

#include "tests/support/harness.h"

hf_xid xid_of(hf_session *s);
hf_xid begin_with_xid(hf_session *s);
hf_xid_state state_of(hf_session *s, hf_xid xid);
hf_xid horizon_of(hf_session *s);
hf_snapshot *snapshot_of(hf_session *s);

/* Commits that many transactions, each with an id, and returns the last. */
hf_xid commit_ids(hf_session *s, unsigned count);

hf_xid actor_begin_with_xid(struct actor *actor);
void actor_take_snapshot(struct actor *actor);

/* Starts hf_xid_wait without a timeout, and returns once the actor is seen blocked. */
void actor_queue_for_xid(struct actor *actor, hf_xid xid);

#endif
