/* The process's sessions: one pool for each daemon, lent to holders one session at a time. */
#ifndef PYTHON_POOL_H
#define PYTHON_POOL_H

#include "arguments.h"

#include <sys/queue.h>

/* Tells one open with statement from another. Only to compare with, and all NULL for an acquire. */
struct statement {
    const void *what, *frame, *code;
};

/* A hold that the extension must remember itself: a permit, or a robust lock. */
struct note {
    struct key key;
    hf_mode mode; /* 0 for a permit */
    uint32_t permit;
    struct statement statement; /* that took a permit */
    size_t depth;               /* of the transaction that owns it; 0 for the session */
};

/* Lets a Snapshot learn that the library has freed it. */
struct snapshot_link {
    LIST_ENTRY(snapshot_link) link;
    hf_snapshot *snapshot; /* NULL once it is gone */
    size_t depth;
};

/* Lets a Held of a cluster key learn that its hold has ended. A later one has another token. */
struct fence_link {
    LIST_ENTRY(fence_link) link;
    struct locker *locker; /* NULL once it has ended */
    const struct key *key;
    hf_mode mode;
};

/* A session, and what its present holder has on it. */
struct locker {
    hf_session *session;
    struct pool *pool;
    LIST_ENTRY(locker) in_pool;
    struct holder *holder; /* NULL while it is idle */
    struct locker *next_of_holder;
    uint64_t labelled_for; /* the serial of the holder that its label names */
    bool is_default;       /* it is what socket=None means to its holder */
    bool is_in_call;       /* a thread uses the session without the GIL */
    size_t session_holds;  /* locks and permits outside any transaction */
    size_t depth;          /* open transactions */
    struct note *notes;    /* in the order of their depths */
    size_t note_count, note_capacity;
    LIST_HEAD(, snapshot_link) snapshots; /* the newest first */
    LIST_HEAD(, fence_link) fences;
};

/* A pool lasts as long as the process. */
struct pool {
    struct pool *next;
    char *path;      /* absolute */
    char *real_path; /* so that two spellings of a path give a holder the same session */
    LIST_HEAD(, locker) idle, lent;
    size_t idle_count, lent_count;
};

extern struct pool *pools;

/* The pool of a socket, or of the one that the environment names now. NULL with an exception. */
struct pool *pool_named(const char *path);
struct pool *pool_default(void);

/* Opens sessions, without the GIL, until `wanted` are idle. Raises only if none is. */
bool pool_fill(struct pool *pool, size_t wanted);

/* An idle locker, or NULL if there is none. */
struct locker *pool_lend(struct pool *pool);

/* Take back a lent locker: to use it again, which needs it to hold nothing, or to close it. */
void pool_take_back(struct locker *locker);
void pool_discard(struct locker *locker);

void pools_close_idle(void);

#endif
