/*
 * The MESSAGE_RESULT that ends a request. Sending never blocks: if the peer's socket has no room,
 * the peer does not get it.
 */
#ifndef DAEMON_BASE_REPLY_H
#define DAEMON_BASE_REPLY_H

#include "protocol/message.h"

struct message_head reply_head(enum message_status status);

/* Sends a status and its explanation. */
void reply_send(int socket, enum message_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Refuses because descriptors or memory have run out, and logs that. error is a negative errno. */
void reply_shortage(int socket, int error);

#endif
