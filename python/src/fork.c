#include "fork.h"

#include "request.h"

#include <pthread.h>

uint64_t fork_generation;
bool fork_is_unhandled;

/*
 * This only leaves word, since the thread that forked may not have had the GIL. It is not an
 * os.register_at_fork hook, because servers written in C fork without running those.
 */
static void enter_child(void)
{
    fork_generation++;
    fork_is_unhandled = true;
}

bool fork_init(void)
{
    static bool is_registered;

    if (!is_registered && pthread_atfork(NULL, NULL, enter_child) != 0) {
        PyErr_NoMemory();
        return false;
    }
    is_registered = true;
    return true;
}

static void disown(struct locker *locker)
{
    struct holder *holder = locker->holder;
    struct request *request = holder->request;

    if (request != NULL && request->locker == locker) {
        /* Another thread may have been half way through a call on it, so it is not even freed. */
        locker->session = NULL;
        request->locker = NULL;
        holder->request = NULL;
    }
    if (holder->kind == HOLDER_SESSION)
        holder->has_ended = true;
    holds_forget(locker);
    pool_discard(locker);
}

void fork_handle(void)
{
    fork_is_unhandled = false;
    for (struct pool *pool = pools; pool != NULL; pool = pool->next)
        while (!LIST_EMPTY(&pool->lent))
            disown(LIST_FIRST(&pool->lent));
    pools_close_idle();
}
