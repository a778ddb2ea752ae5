/*
 * A report: the waits of one host that could be part of a deadlock that its holdfastd cannot see.
 * Items refer to each other by index.
 */
#ifndef CLUSTER_DEADLOCK_REPORT_H
#define CLUSTER_DEADLOCK_REPORT_H

#include "cluster/deadlock/array.h"
#include "daemon/deadlock/recent.h"
#include "daemon/deadlock/waitgraph.h"

enum {
    REPORT_SESSIONS_MAX = 4096,
    REPORT_HOLDS_MAX = 16384,
};

struct report_session {
    struct deadlock_party party;
    uint32_t parent; /* the session that counts as waiting for this one, or WAITGRAPH_NONE */
    uint32_t slot;   /* known only on its own host */
};

struct report_request {
    uint64_t serial; /* with the session, names the wait for ever */
    int64_t
        since_us; /* of a petition, on its host's wall clock; it only decides who is the victim */
    uint32_t session;
    uint32_t limit, count; /* for a semaphore */
    uint8_t mode;          /* for a lock */
    bool is_skipped;
};

enum hold_kind {
    HOLD_PLAIN,
    HOLD_LAPSED,  /* of a cluster key: in the way on its own host only */
    HOLD_AWAITED, /* a wait in a cluster key's local queue, which a recall lets finish */
};

struct report_hold {
    uint32_t session;
    uint32_t permit, count; /* of a semaphore: a run of consecutive permits */
    uint8_t mode;           /* of a lock */
    uint8_t kind;
};

/* A cluster key with local waiters has a queue of each of the first two kinds. */
enum queue_kind {
    QUEUE_LOCK,
    QUEUE_CLUSTER, /* the requests are petitions, and the holds are in other hosts' way too */
    QUEUE_SEMAPHORE,
};

/* Its requests are consecutive and in order, and so are its holds. */
struct report_queue {
    enum queue_kind kind;
    struct key key;
    unsigned char *name; /* whole for QUEUE_CLUSTER, and otherwise perhaps cut; never NULL */
    uint32_t name_length;
    int64_t
        entry; /* for QUEUE_CLUSTER: the revision of the host's entry that waits in etcd, or 0 */
    uint32_t first_request, end_request;
    uint32_t first_hold, end_hold;
};

/* Says that the report was read from the table after that host's question had been seen. */
struct report_answer {
    uint64_t incarnation;
    int64_t question;
};

/* Start with all zero. */
struct report {
    uint64_t incarnation;
    int64_t question; /* asks the hosts that see a deadlock for an answer; 0 for none */
    ARRAY(struct report_answer) answers;
    ARRAY(struct report_session) sessions;
    ARRAY(struct report_request) requests;
    ARRAY(struct report_hold) holds;
    ARRAY(struct report_queue) queues;
    bool failed; /* for want of memory */
};

/* Frees what it has, and leaves it all zero. */
void report_clear(struct report *report);

/* Adds a queue with the requests and holds that were added since the last. Copies the name. */
void report_end_queue(struct report *report, struct report_queue queue);

/* Whether the graph search can take it. Each that is read from etcd must pass. */
bool report_is_sound(const struct report *report);

/* The latest of a host's questions that the report answers, or 0. */
int64_t report_answer_to(const struct report *report, uint64_t incarnation);

#endif
