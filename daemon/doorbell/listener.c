/*
 * The thread listens to the doorbell only while the detector has nothing planned, so that a stream
 * of new waits makes no system calls for it. At other times it checks for notices between short
 * sleeps.
 */
#include "daemon/doorbell/listener.h"

#include "daemon/base/thread.h"
#include "daemon/config/settings.h"
#include "daemon/contention/collector.h"
#include "daemon/deadlock/detector.h"
#include "daemon/doorbell/notices.h"
#include "shm/core/doorbell.h"
#include "shm/core/futex.h"

#include <errno.h>
#include <stdlib.h>

/* How long a notice or a new setting may go unseen while the thread does not listen. */
#define POLL_INTERVAL_NS (10 * MILLISECOND_NS)
#define LONG_WAIT_SCAN_INTERVAL_NS (100 * MILLISECOND_NS)

struct listener {
    const struct table *table;
    void (*hand_over)(uint32_t notices, void *arg);
    void *arg;
    pthread_t thread;
    atomic_bool stop;
    _Atomic uint32_t stop_word; /* a futex that becomes 1 after stop is set */
    struct detector *detector;
    struct notices *notices;
    int64_t scan_at_ns, scanned_at_ns; /* for long waits; NO_DEADLINE if no scan is planned */
};

/* Returns when to come back. */
static int64_t do_notices(struct listener *listener, uint32_t long_wait_ms, int64_t now_ns)
{
    const uint32_t own =
        NOTICE_UPGRADE_NOTE | NOTICE_LONG_WAIT | NOTICE_SLOW_LATCH | NOTICE_WAIT_NOTES;
    uint32_t notices = doorbell_take_notices(listener->table);

    if (notices & ~own)
        listener->hand_over(notices & ~own, listener->arg);
    if (notices & NOTICE_UPGRADE_NOTE)
        notices_log_upgrades(listener->notices);
    if (notices & NOTICE_WAIT_NOTES)
        contention_collect(listener->table);
    if (notices & NOTICE_SLOW_LATCH)
        notices_log_slow_latch(listener->notices);
    if (notices & NOTICE_LONG_WAIT)
        listener->scan_at_ns = listener->scanned_at_ns + LONG_WAIT_SCAN_INTERVAL_NS;

    if (now_ns >= listener->scan_at_ns) {
        listener->scan_at_ns = NO_DEADLINE;
        listener->scanned_at_ns = now_ns;
        if (long_wait_ms != 0 &&
            notices_log_long_waits(listener->notices, long_wait_ms * MILLISECOND_NS))
            listener->scan_at_ns = now_ns + SECOND_NS;
    }
    return listener->scan_at_ns;
}

static void run(void *arg)
{
    struct listener *listener = arg;
    struct settings settings;
    uint64_t seen_waits;

    while (!atomic_load(&listener->stop)) {
        if (table_is_retired(listener->table)) {
            listener->hand_over(NOTICE_RETIRED, listener->arg);
            return;
        }
        settings_get(&settings);

        int64_t timeout_ns = settings.deadlock_timeout_ms * MILLISECOND_NS;
        int64_t now_ns = clock_now_ns();
        int64_t until_ns = do_notices(listener, settings.log_lock_waits_ms, now_ns);

        until_ns = earlier(until_ns, detector_step(listener->detector, timeout_ns, now_ns));
        if (until_ns <= now_ns)
            continue;
        if (detector_is_caught_up(listener->detector, &seen_waits))
            doorbell_sleep(listener->table, seen_waits, &listener->stop, until_ns);
        else
            futex_wait(&listener->stop_word, 0, earlier(until_ns, now_ns + POLL_INTERVAL_NS));
    }
}

static void listener_free(struct listener *listener)
{
    detector_free(listener->detector);
    notices_free(listener->notices);
    free(listener);
}

int listener_start(struct listener **out, const struct agent *agent,
                   void (*hand_over)(uint32_t notices, void *arg), void *arg)
{
    struct listener *listener = malloc(sizeof *listener);

    if (listener == NULL)
        return -ENOMEM;
    *listener = (struct listener){
        .table = agent->table,
        .hand_over = hand_over,
        .arg = arg,
        .detector = detector_new(agent),
        .notices = notices_new(agent),
        .scan_at_ns = NO_DEADLINE,
    };

    int error = listener->detector != NULL && listener->notices != NULL
                    ? thread_start(&listener->thread, "detector", run, listener)
                    : -ENOMEM;

    if (error != 0) {
        listener_free(listener);
        return error;
    }
    *out = listener;
    return 0;
}

void listener_stop(struct listener *listener)
{
    if (listener == NULL)
        return;
    atomic_store(&listener->stop, true);
    atomic_store(&listener->stop_word, 1);
    futex_wake(&listener->stop_word);
    doorbell_interrupt(listener->table);
    pthread_join(listener->thread, NULL);
    listener_free(listener);
}
