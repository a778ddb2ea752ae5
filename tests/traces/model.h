/* The locking rules in their plainest form, in one process, with no regard for speed. */
#ifndef TESTS_TRACES_MODEL_H
#define TESTS_TRACES_MODEL_H

#include <stdbool.h>

enum {
    MODEL_SESSIONS = 6,
    MODEL_KEYS = 5,
    MODEL_MODES = 8, /* numbered from 0 here */
    MODEL_DEPTH = 4,
    MODEL_PERMITS = 4,
    MODEL_NOBODY = -1,
};

struct model_request {
    int session;
    int level; /* 0 is the session's scope, 1 its outermost transaction */
    int key;
    int mode;
    int limit, count; /* for a semaphore; 0 for a lock */
    int began;        /* 0 until it has had to wait */
};

enum model_result {
    MODEL_GRANTED,
    MODEL_CANCELED,
    MODEL_VICTIM,
};

struct model_session {
    int counts[MODEL_DEPTH + 1][MODEL_KEYS][MODEL_MODES];
    unsigned permits[MODEL_DEPTH + 1][MODEL_KEYS]; /* sets */
    int depth;
    bool is_open, is_nested, is_detached;
    int parent;
    enum model_result result; /* of its last request */
    unsigned granted;         /* the set of permits that this gave it */
};

struct model {
    struct model_session sessions[MODEL_SESSIONS];
    /* Every key's queue in one: only the order within a lock or a semaphore has meaning. */
    struct model_request queue[MODEL_SESSIONS];
    int queue_length;
    int request_count;
    /* The requests that were granted out of turn through an ancestor, after they had queued. */
    int late_grants;
};

/* Grants a request for a lock or for permits, or queues it. */
void model_ask(struct model *model, struct model_request request);
void model_withdraw(struct model *model, int session, enum model_result result);

/* Both are false if the request's owner does not hold it. */
bool model_unlock(struct model *model, struct model_request request);
bool model_release_permit(struct model *model, struct model_request request, int permit);

void model_release_level(struct model *model, int session, int level);
void model_end_transaction(struct model *model, int session, bool commit);
void model_disconnect(struct model *model, int session);

bool model_holds(const struct model *model, int session, int key, int mode);
unsigned model_permits(const struct model *model, int session, int key);
bool model_waits(const struct model *model, int session);

/* What hf_blockers says: whether another session holds what is asked for, or is ahead for it. */
bool model_waits_for(const struct model *model, int session, int other);

/* The session whose request is the oldest to complete a deadlock, or MODEL_NOBODY. */
int model_victim(const struct model *model);

enum model_order {
    MODEL_IN_ORDER,  /* every request will be granted in its turn */
    MODEL_REORDERS,  /* not so, but some other order of the queues will do */
    MODEL_UNCERTAIN, /* that depends on who is first: the detector, or some session that releases */
};

/* For a model with no victim. */
enum model_order model_order(const struct model *model);

#endif
