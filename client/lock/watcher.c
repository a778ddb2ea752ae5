#include "client/lock/watcher.h"

#include "client/core/cancellation.h"
#include "client/core/process.h"
#include "shm/core/futex.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

enum {
    WATCHES_MAX = FUTEX_WORDS_MAX - 1, /* one word is the watcher's own */
    STACK_SIZE = 1 << 20,
};

/*
 * A stopped process may hold a latch that many waits need, and the others must not suffer from it.
 * So only the checks early in a round wait long enough for a latch's owner that was preempted.
 */
#define EARLY_LATCH_NS (2 * MILLISECOND_NS)
#define LATE_LATCH_NS INT64_C(20000)

struct watcher {
    pthread_t thread;
    unsigned capacity;
    _Atomic uint32_t interruptions; /* futex word */

    /* Guarded by the process's lock. */
    unsigned taken;      /* places */
    struct link in_pool; /* while some places are taken, but not all */

    pthread_mutex_t mutex; /* guards the rest, and the active watches */
    bool is_stopping;
    unsigned active_count;
    struct watch *active[WATCHES_MAX];
};

/* Guarded by the process's lock. */
static struct pool {
    uint64_t epoch;
    struct link with_room;
    struct watcher *spare; /* it has no place taken */
    size_t users;          /* open sessions that have waited */
} pool;

static void deactivate(struct watcher *watcher, struct watch *watch)
{
    struct watch *last = watcher->active[--watcher->active_count];

    watcher->active[watch->place - 1] = last;
    last->place = watch->place;
    watch->place = 0;
}

/*
 * Checks the watches that need it. Every wait has an alarm at least once a second. When one rings,
 * those that are half way to theirs are checked too, so that they come to share their wake-ups.
 */
static void check_round(struct watcher *watcher, bool has_alarm_rung)
{
    int64_t start_ns = clock_now_ns();
    int64_t now_ns = start_ns;

    for (unsigned i = watcher->active_count; i-- > 0;) {
        struct watch *watch = watcher->active[i];
        int64_t early_ns = has_alarm_rung ? (watch->alarm_ns - watch->checked_ns) / 2 : 0;
        bool is_overdue = watch->checked_ns != 0 && now_ns >= watch->alarm_ns - early_ns;

        if (!watch->is_resumed && !is_overdue && atomic_load(watch->word) == watch->seen)
            continue;
        watch->checked_ns = now_ns;
        watch->is_resumed = false;
        if (!watch->check(watch, is_overdue,
                          now_ns - start_ns < EARLY_LATCH_NS ? EARLY_LATCH_NS : LATE_LATCH_NS))
            deactivate(watcher, watch);
        now_ns = clock_now_ns();
    }
}

/* Drops the mutex while it sleeps. Returns whether it slept until an alarm. */
static bool sleep_once(struct watcher *watcher)
{
    struct futex_word words[FUTEX_WORDS_MAX];
    int64_t alarm_ns = NO_DEADLINE;
    unsigned count = 0;
    int slept;

    if (watcher->capacity > 1 || watcher->active_count == 0)
        words[count++] = futex_word_of(&watcher->interruptions, watcher->interruptions);
    for (unsigned i = 0; i < watcher->active_count; i++) {
        const struct watch *watch = watcher->active[i];

        words[count++] = futex_word_of(watch->word, watch->seen);
        alarm_ns = earlier(alarm_ns, watch->alarm_ns);
    }
    pthread_mutex_unlock(&watcher->mutex);
    slept = futex_wait_any(words, count, alarm_ns);
    pthread_mutex_lock(&watcher->mutex);
    return slept == -ETIMEDOUT;
}

static void *run(void *arg)
{
    struct watcher *watcher = arg;
    bool has_alarm_rung = false;

    pthread_mutex_lock(&watcher->mutex);
    while (!watcher->is_stopping) {
        check_round(watcher, has_alarm_rung);
        has_alarm_rung = sleep_once(watcher);
    }
    pthread_mutex_unlock(&watcher->mutex);
    return NULL;
}

static void interrupt(_Atomic uint32_t *word)
{
    atomic_fetch_add(word, 1);
    futex_wake(word);
}

/* The thread takes no signal. 0 or an errno. */
static int start_thread(struct watcher *watcher)
{
    pthread_attr_t attributes;
    sigset_t all;
    sigset_t before;
    int error;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    error = pthread_create(&watcher->thread, &attributes, run, watcher);
    if (error == EINVAL) /* The program's thread-local variables need a larger stack. */
        error = pthread_create(&watcher->thread, NULL, run, watcher);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

static int watcher_start(struct watcher **out)
{
    struct watcher *watcher = calloc(1, sizeof *watcher);
    int error;

    if (watcher == NULL)
        return -ENOMEM;
    watcher->capacity = futex_can_wait_for_many() ? WATCHES_MAX : 1;
    pthread_mutex_init(&watcher->mutex, NULL);
    error = start_thread(watcher);
    if (error == 0)
        *out = watcher;
    else
        free(watcher);
    return -error;
}

/* For one that nobody else can reach. NULL is fine. */
static void watcher_stop(struct watcher *watcher)
{
    DEFER_CANCELLATION();

    if (watcher == NULL)
        return;
    pthread_mutex_lock(&watcher->mutex);
    watcher->is_stopping = true;
    pthread_mutex_unlock(&watcher->mutex);
    interrupt(&watcher->interruptions);
    pthread_join(watcher->thread, NULL);
    pthread_mutex_destroy(&watcher->mutex);
    free(watcher);
}

static int take_place_locked(struct watch *watch)
{
    /* A fork child has none of its parent's threads. */
    if (pool.epoch != process_epoch_locked()) {
        pool = (struct pool){.epoch = process_epoch_locked()};
        list_init(&pool.with_room);
    }
    if (list_is_empty(&pool.with_room)) {
        int error = pool.spare == NULL ? watcher_start(&pool.spare) : 0;

        if (error < 0)
            return error;
        list_push(&pool.with_room, &pool.spare->in_pool);
        pool.spare = NULL;
    }
    watch->watcher = CONTAINER_OF(pool.with_room.next, struct watcher, in_pool);
    if (++watch->watcher->taken == watch->watcher->capacity)
        list_remove(&watch->watcher->in_pool);
    pool.users += !watch->has_waited;
    watch->has_waited = true;
    return 0;
}

int watch_begin(struct watch *watch)
{
    int error;

    watch->checked_ns = 0;
    process_lock();
    error = take_place_locked(watch);
    process_unlock();
    return error;
}

void watch_resume(struct watch *watch)
{
    struct watcher *watcher = watch->watcher;

    pthread_mutex_lock(&watcher->mutex);
    watcher->active[watcher->active_count++] = watch;
    watch->place = watcher->active_count;
    watch->is_resumed = true;
    pthread_mutex_unlock(&watcher->mutex);
    interrupt(&watcher->interruptions);
}

bool watch_pause(struct watch *watch)
{
    struct watcher *watcher = watch->watcher;
    bool was_active;

    pthread_mutex_lock(&watcher->mutex);
    was_active = watch->place != 0;
    if (was_active)
        deactivate(watcher, watch);
    pthread_mutex_unlock(&watcher->mutex);
    /* One that sleeps on this word alone must go back to its own, where it can be reached. */
    if (was_active && watcher->capacity == 1)
        interrupt(watch->word);
    return was_active;
}

void watch_end(struct watch *watch)
{
    struct watcher *watcher = watch->watcher;
    struct watcher *surplus = NULL;

    watch->watcher = NULL;
    process_lock();
    if (watcher->taken-- == watcher->capacity)
        list_push(&pool.with_room, &watcher->in_pool);
    if (watcher->taken == 0) {
        list_remove(&watcher->in_pool);
        surplus = pool.spare;
        pool.spare = watcher;
    }
    process_unlock();
    watcher_stop(surplus);
}

void watch_deinit(const struct watch *watch)
{
    struct watcher *surplus = NULL;

    if (!watch->has_waited)
        return;
    process_lock();
    if (--pool.users == 0) {
        surplus = pool.spare;
        pool.spare = NULL;
    }
    process_unlock();
    watcher_stop(surplus);
}
