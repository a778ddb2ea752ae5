/* Asking the daemon for a slot, and taking it up. */
#ifndef CLIENT_SESSION_HELLO_H
#define CLIENT_SESSION_HELLO_H

#include "client/core/exchange.h"

/* What a new session asks for. It lasts through the several tries of one hf_open. */
struct hello {
    struct exchange *exchange;
    uint64_t flags; /* enum hello_flag */
    struct {
        char label[LABEL_SIZE]; /* padded with NULs */
        struct hello_details details;
    } text;
};

/*
 * Asks the daemon, and gives a zeroed session its connection, table, id and slot. After a failure
 * it has nothing to give back. Cancellation must be deferred.
 */
hf_status hello_admit(hf_session *s, struct hello *hello);

/* Gives them up again, as the session's last touch of the table. Keeps errno. */
void hello_leave(hf_session *s);

#endif
