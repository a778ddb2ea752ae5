/* The check that every call on a session begins with. */
#ifndef CLIENT_CORE_SESSION_H
#define CLIENT_CORE_SESSION_H

#include "client/core/state.h"

/* The slow half of session_admit. */
hf_status session_refuse(hf_session *s, unsigned gates);

/* HF_OK unless the session is NULL, forked or lost, or one of these gates is shut. */
static inline hf_status session_admit(hf_session *s, unsigned gates)
{
    return likely(s != NULL && session_is_open(s)) ? HF_OK : session_refuse(s, gates);
}

#endif
