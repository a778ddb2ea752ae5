/* The tree of resource owners, transactions among them. No walk of it recurses. */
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
