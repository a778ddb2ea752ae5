/* The statuses and messages that only cluster keys have. */
#ifndef CLIENT_LOCK_CLUSTER_REFUSAL_H
#define CLIENT_LOCK_CLUSTER_REFUSAL_H

#include "client/lock/request.h"

enum {
    TRY_ANSWER_MS = 2000 /* how long a request with a timeout of 0 waits for its host */
};

__attribute__((cold)) hf_status refuse_no_cluster(hf_session *s);
__attribute__((cold)) hf_status refuse_clock(hf_session *s, int error); /* of cluster_clock_init */
__attribute__((cold)) hf_status refuse_lapsed(hf_session *s, struct named_key key);
__attribute__((cold)) hf_status refuse_exemption(hf_session *s, const struct request *request);

/*
 * For a request that ends while its petition stands: HF_TIMEOUT, HF_CANCELED, HF_UNAVAILABLE for a
 * try that got no answer, or the status for the answer that it got.
 */
__attribute__((cold)) hf_status refuse_petition(hf_session *s, const struct request *request,
                                                hf_status status);

#endif
