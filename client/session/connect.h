/* The beginning and the end of a session. */
#ifndef CLIENT_SESSION_CONNECT_H
#define CLIENT_SESSION_CONNECT_H

#include "client/session/hello.h"

/* One try at opening a session. Cancellation must be deferred. */
hf_status session_new(struct hello *hello, hf_session **out);

#endif
