#include "shm/core/futex.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int64_t deadline_resolve(struct deadline *deadline)
{
    if (deadline->deadline_ns == 0) {
        /* More than a century is for ever, and anything less cannot overflow. */
        if (deadline->timeout_ms > NO_DEADLINE / 2 / MILLISECOND_NS)
            deadline->deadline_ns = NO_DEADLINE;
        else
            deadline->deadline_ns = clock_now_ns() + deadline->timeout_ms * MILLISECOND_NS;
    }
    return deadline->deadline_ns;
}

int futex_wait(const void *word, uint32_t expected, int64_t deadline_ns)
{
    struct timespec deadline = {deadline_ns / SECOND_NS, deadline_ns % SECOND_NS};
    int saved = errno;
    int result = 0;

    if (syscall(SYS_futex, word, FUTEX_WAIT_BITSET, expected,
                deadline_ns == NO_DEADLINE ? NULL : &deadline, NULL, FUTEX_BITSET_MATCH_ANY) < 0 &&
        (errno == ETIMEDOUT || errno == EINTR))
        result = -errno;
    errno = saved;
    return result;
}

void futex_wake(const void *word)
{
    int saved = errno;

    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    errno = saved;
}
