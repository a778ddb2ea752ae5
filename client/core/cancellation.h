/*
 * No call of the library is a cancellation point: a thread that was canceled inside one would leave
 * a mutex locked, a descriptor open or an owner half ended. Every block that reaches one of libc's
 * cancellation points (close, poll, read, write, pthread_join...) or the program's own code begins
 * with DEFER_CANCELLATION(). A request then stays pending until the block has been left.
 */
#ifndef CLIENT_CORE_CANCELLATION_H
#define CLIENT_CORE_CANCELLATION_H

#include <pthread.h>

/* Returns the state to restore. Neither function changes errno or makes a system call. */
static inline int cancellation_disable(void)
{
    int state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

static inline void cancellation_restore(const int *state)
{
    pthread_setcancelstate(*state, NULL);
}

#define DEFER_CANCELLATION()                                                         \
    __attribute__((cleanup(cancellation_restore), unused)) const int cancel_state_ = \
        cancellation_disable()

#endif
