/* A session's handle: text that names the session and its table, for a child to name its parent. */
#ifndef CLIENT_SESSION_HANDLE_H
#define CLIENT_SESSION_HANDLE_H

#include "client/core/session.h"

/* For a session that has its table and its id. */
void handle_init(hf_session *s);

/* False unless it is exactly what hf_session_handle could have given. */
bool handle_parse(const char *handle, uint64_t *table, uint64_t *session);

#endif
