#include "shm/core/futex.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SYSCALL_FUTEX_WAITV = 449, /* on every supported architecture */
    FUTEX_SIZE_32 = 2,
};

/* How often the words are polled if futex_waitv is refused after all, as by a later sandbox. */
#define REFUSED_PAUSE_NS (10 * MILLISECOND_NS)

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

struct futex_word futex_word_of(const void *word, uint32_t expected)
{
    return (struct futex_word){expected, (uintptr_t)word, FUTEX_SIZE_32, 0};
}

bool futex_can_wait_for_many(void)
{
    int saved = errno;
    bool can = syscall(SYSCALL_FUTEX_WAITV, NULL, 0, 0, NULL, 0) < 0 && errno == EINVAL;

    errno = saved;
    return can;
}

int futex_wait_any(const struct futex_word *words, unsigned count, int64_t deadline_ns)
{
    const int64_t deadline[2] = {deadline_ns / SECOND_NS, deadline_ns % SECOND_NS};

    if (count > 1) {
        int saved = errno;
        int error = 0;

        if (syscall(SYSCALL_FUTEX_WAITV, words, count, 0,
                    deadline_ns == NO_DEADLINE ? NULL : deadline, CLOCK_MONOTONIC) < 0)
            error = errno;
        errno = saved;
        if (error == 0 || error == EAGAIN || error == EFAULT)
            return 0;
        if (error == ETIMEDOUT || error == EINTR)
            return -error;
        deadline_ns = earlier(deadline_ns, clock_now_ns() + REFUSED_PAUSE_NS);
    }
    return futex_wait((const void *)(uintptr_t)words->address, (uint32_t)words->expected,
                      deadline_ns);
}

void futex_wake_some(const void *word, int count)
{
    int saved = errno;

    syscall(SYS_futex, word, FUTEX_WAKE, count, NULL, NULL, 0);
    errno = saved;
}

void futex_wake(const void *word)
{
    futex_wake_some(word, INT_MAX);
}

void slot_wake(struct slot *slot)
{
    /*
     * The sleeper sets asleep and then has the kernel compare wake, so either it sees this change
     * or this sees its flag. The change also releases the wait's result to the sleeper's load of
     * wake.
     */
    atomic_fetch_add(&slot->wake, 1);
    if (atomic_load(&slot->asleep))
        futex_wake(&slot->wake);
}
