/* Small graphs of locks, semaphores and nested sessions, played out in the plainest way. */
#ifndef TESTS_DAEMON_DEADLOCK_MIXED_REFERENCE_H
#define TESTS_DAEMON_DEADLOCK_MIXED_REFERENCE_H

#include "daemon/deadlock/mixed/graph.h"

enum {
    MIXED_SESSIONS = 12,
    MIXED_QUEUES = 5,
    MIXED_PERMITS = 5,
    MIXED_HOLDS = MIXED_QUEUES * MIXED_PERMITS,
};

struct mixed_sample {
    struct mixed_session sessions[MIXED_SESSIONS];
    struct mixed_request requests[MIXED_SESSIONS];
    struct mixed_hold holds[MIXED_HOLDS];
    struct mixed_queue queues[MIXED_QUEUES];
    uint32_t session_count, request_count, hold_count, queue_count;
};

/* A random one in which every wait has a different order. */
void mixed_sample_generate(struct mixed_sample *sample, uint64_t seed);

/* A graph that points into the sample. */
struct mixed_graph mixed_sample_graph(struct mixed_sample *sample);

/* Whether a session is another, or descends from it. */
bool mixed_sample_works_for(const struct mixed_sample *sample, uint32_t session, uint32_t other);

/* Whether a hold is in a request's way, by itself or with others. */
bool mixed_sample_blocks(const struct mixed_sample *sample, uint32_t hold, uint32_t request);

/* The set of requests that no order of the queues would grant, if only these sets were there. */
unsigned mixed_sample_deadlocked(const struct mixed_sample *sample, unsigned requests,
                                 unsigned holds);

/* Whether every request is granted in its turn, as sessions finish one by one in a random order. */
bool mixed_sample_drains(const struct mixed_sample *sample, uint64_t seed);

/* Moves the request of a session just ahead of another's, which renumbers those between. */
void mixed_sample_move(struct mixed_sample *sample, uint32_t session, uint32_t ahead_of);

#endif
