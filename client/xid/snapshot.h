/* A session's snapshots. Those taken while nothing has finished share one view. */
#ifndef CLIENT_XID_SNAPSHOT_H
#define CLIENT_XID_SNAPSHOT_H

#include "client/core/session.h"

/* Releases every snapshot on an owner's list. */
void snapshots_release(struct link *owned);

/* Tells the snapshots of the open transaction which ids it has been given. */
void snapshots_learn_own(hf_session *s);

void snapshots_deinit(hf_session *s);

#endif
