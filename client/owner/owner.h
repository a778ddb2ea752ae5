/*
 * Resource owners. Each lock, snapshot and resource belongs to an owner, and goes when that ends.
 * A session's owners form a tree. Its root is the session's own owner. An outermost transaction is
 * a child of the root, and an inner one a child of the transaction around it; hf_owner_create adds
 * an owner anywhere. New locks and snapshots go to the current owner.
 *
 * Ending an owner ends its whole subtree, children before parents, in three phases: the resources
 * of HF_BEFORE_LOCKS, the locks, and the resources of HF_AFTER_LOCKS. A commit transfers the locks
 * to the parent, unless that is the root; otherwise they are released. The tree may be a million
 * deep, so no walk of it recurses.
 *
 * When a transaction ends, the owner that was current at its hf_begin becomes current again. But
 * that one may have ended first:
 *
 *   1. the program creates owner A, switches to it, and begins transaction T;
 *   2. it ends A, which leaves T open, since T is a child of the root and not of A;
 *   3. it commits T, which must now go back to what A's parent was.
 *
 * So an owner counts the references by which it may yet be resumed. One that ends while it has any
 * leaves the tree and holds nothing, but stays allocated as a pointer to the owner that took its
 * place. That pointer is itself such a reference, since that owner may end too.
 */
#ifndef CLIENT_OWNER_OWNER_H
#define CLIENT_OWNER_OWNER_H

#include "client/core/session.h"

/* Sets up the session's own owner. */
void owners_init(hf_session *s);

enum ending {
    END_COMMIT,
    END_ABORT,
    END_SILENTLY, /* in a fork child: only frees memory */
};

/* Ends every transaction and owner, and releases all that the session has. */
void owners_deinit(hf_session *s, enum ending ending);

#endif
