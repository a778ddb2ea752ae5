/*
 * When the detector looks. It reads header.waits, lets deadlock_timeout go by, and then passes over
 * the waits that had begun by the reading. While there could be a cycle, it also makes a full pass
 * at intervals.
 */
#include "daemon/deadlock/detector.h"

#include "daemon/deadlock/scan.h"
#include "shm/core/futex.h"

#include <stdlib.h>
#include <time.h>

/* Each nanosecond of a pass that resolves nothing is paid for with this many on the clock. */
#define SHARE_DIVISOR 14
/* A quiet spell of this long is credited, so that a burst of work brings no rest at first. */
#define CREDIT_MAX_NS (200 * MILLISECOND_NS)
#define REST_MAX_NS SECOND_NS
#define RETRY_MIN_NS MILLISECOND_NS
#define RETRY_MAX_NS (500 * MILLISECOND_NS)
#define FULL_SCAN_INTERVAL_NS SECOND_NS

/* Times are on the monotonic clock, and NO_DEADLINE for what is not planned. */
struct detector {
    const struct table *table;
    struct scan *scan;

    uint64_t ripe;    /* waits up to this order are old enough, and have had a pass */
    uint64_t reading; /* of header.waits; ripe once deadlock_timeout has gone by */
    int64_t read_at_ns;
    int64_t retry_at_ns, retry_delay_ns;
    int64_t rested_at_ns; /* no pass before this */
    int64_t full_at_ns;   /* the next full pass */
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

static void run_scan(struct detector *detector, int64_t timeout_ns, int64_t began_ns)
{
    bool full = began_ns >= detector->full_at_ns;
    int64_t cpu_before_ns = thread_cpu_ns();
    struct scan_outcome outcome =
        full ? scan_run_full(detector->scan, detector->ripe, began_ns - timeout_ns)
             : scan_run(detector->scan, detector->ripe);
    int64_t now_ns = clock_now_ns();

    if (!outcome.resolved)
        pay_for_looking(detector, thread_cpu_ns() - cpu_before_ns, now_ns);

    if (outcome.result == SCAN_INCONCLUSIVE)
        detector->retry_delay_ns =
            earlier(later(2 * detector->retry_delay_ns, RETRY_MIN_NS), RETRY_MAX_NS);
    else
        detector->retry_delay_ns = 0;
    detector->retry_at_ns =
        outcome.result == SCAN_CLEAR ? NO_DEADLINE : now_ns + detector->retry_delay_ns;

    if (!outcome.holder_waits)
        detector->full_at_ns = NO_DEADLINE;
    else if (full || detector->full_at_ns == NO_DEADLINE)
        detector->full_at_ns = now_ns + FULL_SCAN_INTERVAL_NS;
}

int64_t detector_step(struct detector *detector, int64_t timeout_ns, int64_t now_ns)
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
    run_scan(detector, timeout_ns, now_ns);
    return now_ns;
}

bool detector_is_caught_up(const struct detector *detector, uint64_t *seen_waits)
{
    *seen_waits = detector->ripe;
    return detector->reading == detector->ripe && detector->read_at_ns == NO_DEADLINE;
}

struct detector *detector_new(const struct agent *agent)
{
    struct detector *detector = malloc(sizeof *detector);

    if (detector == NULL)
        return NULL;
    /* With ripe at 0, every wait that an earlier daemon left behind gets a pass. */
    *detector = (struct detector){
        .table = agent->table,
        .scan = scan_new(agent),
        .read_at_ns = NO_DEADLINE,
        .retry_at_ns = NO_DEADLINE,
        .full_at_ns = NO_DEADLINE,
    };
    if (detector->scan != NULL)
        return detector;
    free(detector);
    return NULL;
}

void detector_free(struct detector *detector)
{
    if (detector == NULL)
        return;
    scan_free(detector->scan);
    free(detector);
}
