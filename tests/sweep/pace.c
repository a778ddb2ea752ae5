#include "tests/sweep/pace.h"

#include "shm/core/futex.h"
#include "tests/support/scratch.h"
#include "tests/sweep/tracee.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define AN_HOUR_NS (3600 * SECOND_NS)

/* Longer than a watcher's pause before it tries a latch again, and far shorter than its poll. */
#define RETRY_NS (50 * MILLISECOND_NS)

int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);
int __real_futex_wait(const void *word, uint32_t expected, int64_t deadline_ns);
int __wrap_futex_wait(const void *word, uint32_t expected, int64_t deadline_ns);
int __real_futex_wait_any(const struct futex_word *words, unsigned count, int64_t deadline_ns);
int __wrap_futex_wait_any(const struct futex_word *words, unsigned count, int64_t deadline_ns);

static struct range slots;
static _Atomic int64_t *skipped_s;
static _Thread_local enum pace own_pace;
static _Thread_local int64_t own_clock_ns;

void pace_init(const struct table *table)
{
    slots = (struct range){(uintptr_t)table->slots, (uintptr_t)(table->slots + table->slot_count)};
    skipped_s = scratch_shared(sizeof *skipped_s);
}

void pace_skip_boottime(int64_t seconds)
{
    *skipped_s += seconds;
}

void pace_set(enum pace pace)
{
    own_pace = PACE_REAL;
    own_clock_ns = clock_now_ns();
    own_pace = pace;
}

void give_cue(void)
{
    syscall(SYS_tkill, getpid(), CUE_SIGNAL);
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    if (clock == CLOCK_BOOTTIME && skipped_s != NULL) {
        int result = __real_clock_gettime(clock, now);

        now->tv_sec += *skipped_s;
        return result;
    }
    if (own_pace == PACE_REAL || clock != CLOCK_MONOTONIC)
        return __real_clock_gettime(clock, now);
    *now = (struct timespec){own_clock_ns / SECOND_NS, own_clock_ns % SECOND_NS};
    return 0;
}

static bool is_in_a_slot(uintptr_t address)
{
    return address >= slots.start && address < slots.end;
}

int __wrap_futex_wait(const void *word, uint32_t expected, int64_t deadline_ns)
{
    bool is_for_result = is_in_a_slot((uintptr_t)word);

    if (is_for_result && own_pace >= PACE_FROZEN) {
        give_cue();
        if (own_pace == PACE_FROZEN_UNTIL_CUE)
            own_pace = PACE_HURRIED;
    }
    if (own_pace == PACE_HURRIED) {
        own_clock_ns = deadline_ns;
        deadline_ns = 1;
    } else if (is_for_result && deadline_ns != NO_DEADLINE) {
        deadline_ns += AN_HOUR_NS;
    }
    return __real_futex_wait(word, expected, deadline_ns);
}

/*
 * The thread that watches HF_ASYNC requests must not poll either. But it waits only briefly for a
 * latch whose owner was preempted, and no wake-up is owed to it for its next try.
 */
int __wrap_futex_wait_any(const struct futex_word *words, unsigned count, int64_t deadline_ns)
{
    bool is_for_result = false;

    for (unsigned i = 0; i < count; i++)
        is_for_result |= is_in_a_slot(words[i].address);
    if (is_for_result && deadline_ns != NO_DEADLINE && deadline_ns > clock_now_ns() + RETRY_NS)
        deadline_ns += AN_HOUR_NS;
    return __real_futex_wait_any(words, count, deadline_ns);
}
