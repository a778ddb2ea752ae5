/* A session's transaction ids. */
#ifndef CLIENT_XID_XID_H
#define CLIENT_XID_XID_H

#include "client/core/session.h"

/* The slow half of xids_end_transaction. */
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
