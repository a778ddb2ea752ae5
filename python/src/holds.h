/* What a holder has, on the lockers that it has borrowed. Nothing here waits. */
#ifndef PYTHON_HOLDS_H
#define PYTHON_HOLDS_H

#include "description.h"
#include "pool.h"

enum holder_kind {
    HOLDER_THREAD,
    HOLDER_TASK,
    HOLDER_SESSION, /* a holdfast.Session, which keeps its one locker until it is closed */
};

struct holder {
    PyObject ob_base;
    enum holder_kind kind;
    uint64_t serial;
    uint64_t thread;         /* the serial of the thread that it last ran on; 0 for a Session */
    PyObject *label;         /* bytes */
    struct locker *lockers;  /* one for each daemon that it has or awaits something of */
    struct request *request; /* the pending one, or NULL */
    size_t open_blocks;      /* with statements */
    bool has_ended;
    const void *task;         /* only to compare with */
    PyObject *task_reference; /* weak */
};

/* What a granted request got. */
struct grant {
    struct statement statement; /* set before the request is made */
    uint64_t token;             /* of a cluster key */
    uint32_t permit;
    bool is_abandoned;
};

#define ANY_PERMIT UINT32_MAX

static inline bool is_granted(hf_status status)
{
    return status == HF_OK || status == HF_ABANDONED;
}

/* The holder's locker in a pool, or NULL. Without a pool, the one that it uses for socket=None. */
struct locker *holds_locker_in(const struct holder *holder, const struct pool *pool);

/* The pool that a description means to this holder. NULL with an exception. */
struct pool *holds_pool(const struct holder *holder, const struct description *what);

/* The holder's locker in a pool, borrowed now if need be. NULL if none is idle. */
struct locker *holds_borrow(struct holder *holder, struct pool *pool, bool is_default);

/* Returns the locker to its pool, if its holder has no more use for it. */
void holds_settle(struct locker *locker);

/* Settles the locker and raises its session's last failure. Returns NULL. */
PyObject *holds_fail(struct locker *locker, hf_status status);

/* Makes sure that the next holds_record cannot fail. If it raises, it has settled the locker. */
bool holds_reserve(struct locker *locker, const struct description *what);

/* The library's call for the description. It needs no GIL. */
hf_status holds_ask(struct locker *locker, const struct description *what, unsigned flags,
                    int64_t timeout_ms, struct grant *grant);
void holds_record(struct locker *locker, const struct description *what, hf_status status,
                  struct grant *grant);

/* The permit that a statement's end, or with an empty one a release, gives up. Or ANY_PERMIT. */
uint32_t holds_choose_permit(const struct locker *locker, const struct description *what,
                             const struct statement *statement);

/* Gives up one hold, or ends the innermost transaction. The caller settles the locker. */
hf_status holds_release(struct locker *locker, const struct description *what, uint32_t permit,
                        bool commit);

/* Parts a Held from its hold, unless that has been done. */
void holds_end_fence(struct fence_link *fence);

/* Ends the locker's session. The robust keys that it has for writing are marked. */
void holds_give_up(struct locker *locker);

/* Parts a locker from its holder, without a call on its session. */
void holds_forget(struct locker *locker);

#endif
