/*
 * When the detector looks. It reads header.waits, lets deadlock_timeout go by, and then passes over
 * the waits that had begun by the reading. It listens to the doorbell only while it has nothing
 * planned, so a stream of new waits makes no system calls for it.
 */
#include "daemon/deadlock/detector.h"

#include "daemon/base/thread.h"
#include "daemon/config/settings.h"
#include "daemon/deadlock/chores.h"
#include "daemon/deadlock/pass.h"
#include "shm/doorbell.h"
#include "shm/futex.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

/* Each nanosecond of a pass that resolves nothing is paid for with this many on the clock. */
#define SHARE_DIVISOR 14
/* A quiet spell of this long is credited, so that a burst of work brings no rest at first. */
#define CREDIT_MAX_NS (200 * MILLISECOND_NS)
#define REST_MAX_NS SECOND_NS
/* How long a chore or a new setting may go unnoticed while the thread does not listen. */
#define NAP_MAX_NS (10 * MILLISECOND_NS)
#define RETRY_MIN_NS MILLISECOND_NS
#define RETRY_MAX_NS (500 * MILLISECOND_NS)
#define FULL_PASS_INTERVAL_NS SECOND_NS
#define LONG_WAIT_SCAN_INTERVAL_NS (100 * MILLISECOND_NS)

/* Times are on the monotonic clock, and NO_DEADLINE for what is not planned. */
struct detector {
    const struct table *table;
    void (*hand_over)(uint32_t chores, void *arg);
    void *arg;
    pthread_t thread;
    atomic_bool stop;
    _Atomic uint32_t nap_word; /* becomes 1 after stop is set */
    struct pass *pass;
    struct chores *chores;

    uint64_t ripe;    /* waits up to this order are old enough, and have had a pass */
    uint64_t reading; /* of header.waits; ripe once deadlock_timeout has gone by */
    int64_t read_at_ns;
    int64_t retry_at_ns, retry_delay_ns;
    int64_t rested_at_ns; /* no pass before this */
    int64_t full_at_ns;   /* the next full pass */
    int64_t scan_at_ns, scanned_at_ns;
};

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t thread_cpu_ns(void)
{
    struct timespec used;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * SECOND_NS + used.tv_nsec;
}

static void pay_for_looking(struct detector *detector, int64_t cpu_ns, int64_t now_ns)
{
    int64_t from_ns = later(detector->rested_at_ns, now_ns - CREDIT_MAX_NS);

    detector->rested_at_ns = earlier(from_ns + cpu_ns * SHARE_DIVISOR, now_ns + REST_MAX_NS);
}

static void run_pass(struct detector *detector, int64_t timeout_ns, int64_t began_ns)
{
    bool full = began_ns >= detector->full_at_ns;
    int64_t cpu_before_ns = thread_cpu_ns();
    struct pass_outcome outcome =
        full ? pass_run_full(detector->pass, detector->ripe, began_ns - timeout_ns)
             : pass_run(detector->pass, detector->ripe);
    int64_t now_ns = clock_now_ns();

    if (!outcome.resolved)
        pay_for_looking(detector, thread_cpu_ns() - cpu_before_ns, now_ns);

    if (outcome.result == PASS_INCONCLUSIVE)
        detector->retry_delay_ns =
            earlier(later(2 * detector->retry_delay_ns, RETRY_MIN_NS), RETRY_MAX_NS);
    else
        detector->retry_delay_ns = 0;
    detector->retry_at_ns =
        outcome.result == PASS_CLEAR ? NO_DEADLINE : now_ns + detector->retry_delay_ns;

    if (!outcome.holder_waits)
        detector->full_at_ns = NO_DEADLINE;
    else if (full || detector->full_at_ns == NO_DEADLINE)
        detector->full_at_ns = now_ns + FULL_PASS_INTERVAL_NS;
}

/* Takes the next step if it is due. Returns when to come back, unless a new wait begins first. */
static int64_t detect(struct detector *detector, int64_t timeout_ns, int64_t now_ns)
{
    int64_t ripe_at_ns = NO_DEADLINE;

    if (detector->read_at_ns == NO_DEADLINE) {
        /* Pairs with the increment in wait_begin. */
        detector->reading = atomic_load(&detector->table->header->waits);
        if (detector->reading != detector->ripe) {
            /* The later the reading, the more waits the next pass covers. */
            if (now_ns < detector->rested_at_ns - timeout_ns)
                return detector->rested_at_ns - timeout_ns;
            detector->read_at_ns = now_ns;
        }
    }
    if (detector->read_at_ns != NO_DEADLINE)
        ripe_at_ns = detector->read_at_ns + timeout_ns;

    int64_t wanted_ns = earlier(ripe_at_ns, earlier(detector->retry_at_ns, detector->full_at_ns));
    int64_t due_ns = later(wanted_ns, detector->rested_at_ns);

    if (now_ns < due_ns)
        return due_ns;
    if (now_ns >= ripe_at_ns) {
        detector->ripe = detector->reading;
        detector->read_at_ns = NO_DEADLINE;
    }
    run_pass(detector, timeout_ns, now_ns);
    return now_ns;
}

/* Returns when to come back. */
static int64_t do_chores(struct detector *detector, uint32_t long_wait_ms, int64_t now_ns)
{
    const uint32_t own = CHORE_UPGRADE_NOTE | CHORE_LONG_WAIT | CHORE_SLOW_LATCH;
    uint32_t chores = doorbell_take_chores(detector->table);

    if (chores & ~own)
        detector->hand_over(chores & ~own, detector->arg);
    if (chores & CHORE_UPGRADE_NOTE)
        chores_log_upgrades(detector->chores);
    if (chores & CHORE_SLOW_LATCH)
        chores_log_slow_latch(detector->chores);
    if (chores & CHORE_LONG_WAIT)
        detector->scan_at_ns = detector->scanned_at_ns + LONG_WAIT_SCAN_INTERVAL_NS;

    if (now_ns >= detector->scan_at_ns) {
        detector->scan_at_ns = NO_DEADLINE;
        detector->scanned_at_ns = now_ns;
        if (long_wait_ms != 0)
            chores_log_long_waits(detector->chores, long_wait_ms * MILLISECOND_NS);
    }
    return detector->scan_at_ns;
}

static void run(void *arg)
{
    struct detector *detector = arg;
    struct settings settings;

    while (!atomic_load(&detector->stop)) {
        if (table_is_retired(detector->table)) {
            detector->hand_over(CHORE_RETIRED, detector->arg);
            return;
        }
        settings_get(&settings);

        int64_t now_ns = clock_now_ns();
        int64_t until_ns = do_chores(detector, settings.log_lock_waits_ms, now_ns);

        until_ns = earlier(until_ns,
                           detect(detector, settings.deadlock_timeout_ms * MILLISECOND_NS, now_ns));
        if (until_ns <= now_ns)
            continue;
        if (detector->reading == detector->ripe && detector->read_at_ns == NO_DEADLINE)
            doorbell_sleep(detector->table, detector->ripe, &detector->stop, until_ns);
        else
            futex_wait(&detector->nap_word, 0, earlier(until_ns, now_ns + NAP_MAX_NS));
    }
}

static void detector_free(struct detector *detector)
{
    pass_free(detector->pass);
    chores_free(detector->chores);
    free(detector);
}

int detector_start(struct detector **out, const struct agent *agent,
                   void (*hand_over)(uint32_t chores, void *arg), void *arg)
{
    struct detector *detector = malloc(sizeof *detector);

    if (detector == NULL)
        return -ENOMEM;
    /* With ripe at 0, every wait that an earlier daemon left behind gets a pass. */
    *detector = (struct detector){
        .table = agent->table,
        .hand_over = hand_over,
        .arg = arg,
        .pass = pass_new(agent),
        .chores = chores_new(agent),
        .read_at_ns = NO_DEADLINE,
        .retry_at_ns = NO_DEADLINE,
        .full_at_ns = NO_DEADLINE,
        .scan_at_ns = NO_DEADLINE,
    };

    int error = detector->pass && detector->chores
                    ? thread_start(&detector->thread, "detector", run, detector)
                    : -ENOMEM;

    if (error) {
        detector_free(detector);
        return error;
    }
    *out = detector;
    return 0;
}

void detector_stop(struct detector *detector)
{
    if (detector == NULL)
        return;
    atomic_store(&detector->stop, true);
    atomic_store(&detector->nap_word, 1);
    futex_wake(&detector->nap_word);
    doorbell_interrupt(detector->table);
    pthread_join(detector->thread, NULL);
    detector_free(detector);
}
