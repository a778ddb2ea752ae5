/* What a Lock, a Semaphore or a transaction() is: a description of something to hold. */
#ifndef PYTHON_DESCRIPTION_H
#define PYTHON_DESCRIPTION_H

#include "arguments.h"

enum kind {
    KIND_LOCK,
    KIND_SEMAPHORE,
    KIND_TRANSACTION,
};

struct description {
    PyObject ob_base;
    enum kind kind;
    struct key key;
    hf_mode mode;   /* 0 but for a lock */
    uint32_t limit; /* of a semaphore */
    bool is_robust, is_cluster;
    int64_t timeout_ms; /* of a with statement */
    struct pool *pool;  /* NULL for socket=None */
    PyObject *weak_references;

    /* The with statements that are open on it, so that a fork child can leave its parent's. */
    size_t open_blocks, inherited_blocks;
    uint64_t generation; /* the fork_generation that open_blocks belongs to */
};

#endif
