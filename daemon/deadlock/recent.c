#include "daemon/deadlock/recent.h"

#include "common/clock.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER; /* of ring and latest */
static struct deadlock ring[DEADLOCK_LOG_SIZE];
static uint64_t latest;
static _Atomic uint64_t reorderings;

/* Leaves the unused steps alone, so that short cycles keep most of the ring out of memory. */
static void copy(struct deadlock *to, const struct deadlock *from)
{
    memcpy(to, from, offsetof(struct deadlock, steps) + from->step_count * sizeof from->steps[0]);
}

void deadlock_log_add(struct deadlock *deadlock)
{
    deadlock->time_ms = clock_read_ns(CLOCK_REALTIME) / MILLISECOND_NS;
    pthread_mutex_lock(&guard);
    deadlock->number = ++latest;
    copy(&ring[latest % DEADLOCK_LOG_SIZE], deadlock);
    pthread_mutex_unlock(&guard);
}

uint64_t deadlock_log_latest(void)
{
    pthread_mutex_lock(&guard);
    uint64_t number = latest;
    pthread_mutex_unlock(&guard);
    return number;
}

bool deadlock_log_read(uint64_t number, struct deadlock *out)
{
    const struct deadlock *entry = &ring[number % DEADLOCK_LOG_SIZE];

    pthread_mutex_lock(&guard);
    bool kept = number != 0 && entry->number == number;
    if (kept)
        copy(out, entry);
    pthread_mutex_unlock(&guard);
    return kept;
}

void deadlock_log_count_reordering(void)
{
    atomic_fetch_add_explicit(&reorderings, 1, memory_order_relaxed);
}

uint64_t deadlock_log_reorderings(void)
{
    return GET(reorderings);
}
