/* Decides what a failure means: whether etcd may have applied the call, and what will mend it. */
#ifndef CLUSTER_ETCD_VERDICT_H
#define CLUSTER_ETCD_VERDICT_H

#include "cluster/etcd/answer.h"
#include "cluster/etcd/http.h"

enum cure {
    CURE_NONE,
    CURE_OTHER_ENDPOINT,
    CURE_LOGIN,
    CURE_NO_LOGIN, /* etcd has authentication off, and takes calls without a token */
};

struct verdict {
    enum etcd_outcome outcome;
    enum etcd_failure failure;
    enum cure cure;
    struct problem problem;
};

/* Where the call went. */
struct destination {
    const char *endpoint;
    const struct etcd_options *options;
};

/* For an exchange that has an error. */
void verdict_on_transport(struct verdict *verdict, struct destination to,
                          const struct http_end *end);

/* For an answer that is not sound, or whose status is not HTTP_STATUS_OK. body is its text. */
void verdict_on_answer(struct verdict *verdict, struct destination to, long status,
                       const struct answer *answer, struct etcd_bytes body);

void verdict_on_silence(struct verdict *verdict, struct destination to, bool was_sent);

void verdict_on_stranger(struct verdict *verdict, struct destination to, uint64_t cluster_id,
                         uint64_t expected_id);

#endif
