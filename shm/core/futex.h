/* Sleeping, waking and the clock. Deadlines are nanoseconds on CLOCK_MONOTONIC. */
#ifndef SHM_CORE_FUTEX_H
#define SHM_CORE_FUTEX_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_DEADLINE INT64_MAX
#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)

int64_t clock_now_ns(void);

/*
 * Sleeps while the 32-bit word is expected. Returns 0, -ETIMEDOUT or -EINTR, and keeps errno. With
 * a deadline, every handled signal gives -EINTR, whatever SA_RESTART says.
 */
int futex_wait(const void *word, uint32_t expected, int64_t deadline_ns);

/* Wakes every sleeper. Keeps errno, and is safe in a signal handler. */
void futex_wake(const void *word);

/* How long a caller will wait. The clock is read only once there is something to wait for. */
struct deadline {
    int64_t timeout_ms;
    int64_t deadline_ns;         /* 0 until deadline_resolve has worked it out */
    const atomic_bool *canceled; /* may be NULL */
    bool interruptible;
};

int64_t deadline_resolve(struct deadline *deadline);

static inline int64_t earlier(int64_t a_ns, int64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

#endif
