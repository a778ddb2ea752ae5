/*
 * One request for a mode of a cluster key that the session lacks, as steps that never sleep. The
 * calling thread takes them, or the watcher of an HF_ASYNC request.
 *
 *   ASK -------> QUEUE ------> CHECK -------> GRANTED
 *    |  ^    the local lock      |               |
 *    v  |                        | no tenure     | lapsed before hf_finish
 *   PETITION <-------------------+---------------+
 *
 * The local lock is released before each petition, so a recall never waits for a petitioner.
 */
#ifndef CLIENT_LOCK_CLUSTER_ATTEMPT_H
#define CLIENT_LOCK_CLUSTER_ATTEMPT_H

#include "client/lock/cluster/holding.h"
#include "client/lock/request.h"
#include "client/lock/sleep.h"

enum phase {
    PHASE_ASK,
    PHASE_PETITION,
    PHASE_PAUSE, /* a latch is stuck; it asks again at sleeper.due_ns */
    PHASE_QUEUE,
    PHASE_CHECK,
    PHASE_GRANTED,
    PHASE_FAILED,
};

struct attempt {
    enum phase phase;
    enum lock_result result; /* in PHASE_FAILED */
    hf_status refusal;       /* with LOCK_BUSY: one of refusal.h, or else HF_OK */
    int error;               /* with HF_SYSTEM: what petition_post returned */
    bool is_try;             /* its timeout is 0, and the request's is that for an answer */
    bool is_admitted;
    bool is_holder;
    bool has_petition;
    struct holding holding; /* as the request began */
    uint64_t first_serial;  /* of its waits */
    /* The keys that the call will ask for next. */
    const struct named_key *later;
    size_t later_count;
    struct blocker blocker;
    size_t backed; /* for petition_post; it outlasts the request */
};

/*
 * Takes steps until the request has a result or, with LOCK_QUEUED, an announced wait, for which it
 * sets up the sleeper. Each latch is awaited for latch_ns or, for 0, as by any request. It touches
 * neither the session's other entries nor its message.
 */
enum lock_result attempt_advance(hf_session *s, struct request *request, struct entry *entry,
                                 struct sleeper *sleeper, int64_t latch_ns);

/* Ends the announced wait, if there is one. */
void attempt_end_wait(hf_session *s, enum lock_result result);

#endif
