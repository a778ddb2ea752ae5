/* How a request ends, in the call that made it or in hf_finish: as a hold or as a status. */
#ifndef CLIENT_LOCK_RESULT_H
#define CLIENT_LOCK_RESULT_H

#include "client/core/session.h"

struct request;

/* Makes a hold of an entry whose record has been granted. HF_OK or HF_ABANDONED. */
hf_status request_accept(hf_session *s, const struct request *request, struct entry *entry,
                         bool is_fast, bool is_marked);

/* Makes a hold robust. HF_ABANDONED if its key is marked, else HF_OK. */
hf_status request_make_robust(hf_session *s, struct entry *entry, bool is_marked);

/* Ends the wait of a queued request, withdrawing it unless result is LOCK_GRANTED. */
hf_status request_end_wait(hf_session *s, const struct request *request, struct entry *entry,
                           enum lock_result result);

/* The status and message of a request that ends without its lock. blocker may be NULL. */
hf_status request_fail(hf_session *s, const struct request *request, enum lock_result result,
                       const struct blocker *blocker);

#endif
