/* A session's transaction ids, and its pins on their history. */
#ifndef CLIENT_XID_XID_H
#define CLIENT_XID_XID_H

#include "client/core/session.h"

/* Pins the history afresh, waiting out a far jump. The fence in it publishes slot.xmin too. */
hf_status xids_pin(hf_session *s);

/* Unpins all but what the snapshots need. oldest is the id that the session held back, or 0. */
void xids_unpin(hf_session *s, hf_xid oldest);

void xids_finish(hf_session *s, const hf_owner *transaction, bool commit, bool in_table);

/* Finishes the ids that end with a transaction. Without in_table it only forgets them. */
static inline void xids_end_transaction(hf_session *s, const hf_owner *transaction, bool commit,
                                        bool in_table)
{
    if (s->xids.outermost != 0)
        xids_finish(s, transaction, commit, in_table);
    if (transaction->parent == &s->root)
        s->xids.transactions++;
}

#endif
