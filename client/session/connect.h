/* The beginning and the end of a session. */
#ifndef CLIENT_SESSION_CONNECT_H
#define CLIENT_SESSION_CONNECT_H

#include "client/core/exchange.h"

/* Sends a MESSAGE_HELLO once, and makes a session of the answer. Cancellation must be deferred. */
hf_status session_new(struct exchange *hello, hf_session **out);

#endif
