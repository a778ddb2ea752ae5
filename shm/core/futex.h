/* Sleeping and waking. Deadlines are times of clock_now_ns. */
#ifndef SHM_CORE_FUTEX_H
#define SHM_CORE_FUTEX_H

#include "common/clock.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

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

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

#endif
