/* Sleeping and waking. Deadlines are times of clock_now_ns. */
#ifndef SHM_CORE_FUTEX_H
#define SHM_CORE_FUTEX_H

#include "common/clock.h"
#include "shm/core/layout.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Sleeps while the 32-bit word is expected. Returns 0, -ETIMEDOUT or -EINTR, and keeps errno. With
 * a deadline, every handled signal gives -EINTR, whatever SA_RESTART says.
 */
int futex_wait(const void *word, uint32_t expected, int64_t deadline_ns);

enum {
    FUTEX_WORDS_MAX = 128
};

/* The kernel's struct futex_waitv, which the headers of Linux 5.14 lack. */
struct futex_word {
    uint64_t expected;
    uint64_t address;
    uint32_t flags;
    uint32_t reserved;
};

struct futex_word futex_word_of(const void *word, uint32_t expected);

/* Whether futex_wait_any can take several words: from Linux 5.16, if no sandbox forbids it. */
bool futex_can_wait_for_many(void);

/* futex_wait, until any of the words is not as expected. A word may have been unmapped. */
int futex_wait_any(const struct futex_word *words, unsigned count, int64_t deadline_ns);

/* Wakes every sleeper. Keeps errno, and is safe in a signal handler. */
void futex_wake(const void *word);

/* The same for at most so many. */
void futex_wake_some(const void *word, int count);

/* Makes the slot's session check its wait again. Only ever a hint; safe in a signal handler. */
void slot_wake(struct slot *slot);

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
