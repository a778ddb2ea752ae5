/* Makes a fork child hold nothing. */
#ifndef PYTHON_FORK_H
#define PYTHON_FORK_H

#include "core.h"

/* How many forks lie between the process that imported the module and this one. */
extern uint64_t fork_generation;
extern bool fork_is_unhandled;

bool fork_init(void);
void fork_handle(void);

/* Every entry from Python calls this before it looks at a holder, a request or a pool. */
static inline void fork_check(void)
{
    if (fork_is_unhandled)
        fork_handle();
}

#endif
