/* request_run and request_undo for a cluster key. */
#ifndef CLIENT_LOCK_CLUSTER_REQUEST_H
#define CLIENT_LOCK_CLUSTER_REQUEST_H

#include "client/lock/request.h"

/* later has the keys that the call will ask for next, with its cluster keys first. */
hf_status cluster_request_run(hf_session *s, struct request *request, const struct named_key *later,
                              size_t later_count);

/* It leaves the key's token as it was before the request. */
void cluster_request_undo(hf_session *s, const struct request *request);

#endif
