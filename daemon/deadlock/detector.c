/*
 * Decides when to scan. The detector reads header.waits, lets deadlock_timeout go by, and then
 * scans the waits that had begun by that reading. While there could be a cycle, it also makes a
 * full scan at intervals.
 */
#include "daemon/deadlock/detector.h"

#include "daemon/deadlock/scan.h"
#include "shm/core/futex.h"

#include <stdlib.h>

/* Scans that resolve nothing may use one part in this many of a core. Pauses keep them to it. */
#define SHARE_DIVISOR 14
/* Up to this much idle time counts towards later pauses, so a short burst of scans needs none. */
#define CREDIT_MAX_NS (200 * MILLISECOND_NS)
#define PAUSE_MAX_NS SECOND_NS
#define RETRY_MIN_NS MILLISECOND_NS
#define RETRY_MAX_NS (500 * MILLISECOND_NS)
#define FULL_SCAN_INTERVAL_NS SECOND_NS
/* Only a full scan finds the cycle that a running parent closes by taking a lock. */
#define NESTED_SCAN_INTERVAL_NS (100 * MILLISECOND_NS)

/* Times are on the monotonic clock, and NO_DEADLINE for what is not planned. */
struct detector {
    const struct table *table;
    struct scan *scan;

    uint64_t scanned_order; /* waits up to this order are old enough, and have been scanned */
    uint64_t reading;       /* of header.waits; becomes scanned_order after deadlock_timeout */
    int64_t read_at_ns;
    int64_t retry_at_ns, retry_delay_ns;
    int64_t pause_until_ns; /* no scan before this */
    int64_t full_at_ns;     /* the next full scan */
};

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t thread_cpu_ns(void)
{
    return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void charge_for_scan(struct detector *detector, int64_t cpu_ns, int64_t now_ns)
{
    int64_t from_ns = later(detector->pause_until_ns, now_ns - CREDIT_MAX_NS);

    detector->pause_until_ns = earlier(from_ns + cpu_ns * SHARE_DIVISOR, now_ns + PAUSE_MAX_NS);
}

static void run_scan(struct detector *detector, int64_t timeout_ns, int64_t began_ns)
{
    bool full = began_ns >= detector->full_at_ns;
    int64_t cpu_before_ns = thread_cpu_ns();
    struct scan_outcome outcome =
        full ? scan_run_full(detector->scan, detector->scanned_order, began_ns - timeout_ns)
             : scan_run(detector->scan, detector->scanned_order);
    int64_t now_ns = clock_now_ns();

    if (!outcome.resolved)
        charge_for_scan(detector, thread_cpu_ns() - cpu_before_ns, now_ns);

    if (outcome.result == SCAN_INCONCLUSIVE)
        detector->retry_delay_ns =
            earlier(later(2 * detector->retry_delay_ns, RETRY_MIN_NS), RETRY_MAX_NS);
    else
        detector->retry_delay_ns = 0;
    detector->retry_at_ns =
        outcome.result == SCAN_CLEAR ? NO_DEADLINE : now_ns + detector->retry_delay_ns;

    int64_t next_full_ns =
        now_ns + (outcome.nested_waits ? NESTED_SCAN_INTERVAL_NS : FULL_SCAN_INTERVAL_NS);

    if (!outcome.holder_waits)
        detector->full_at_ns = NO_DEADLINE;
    else if (full || next_full_ns < detector->full_at_ns)
        detector->full_at_ns = next_full_ns;
}

int64_t detector_step(struct detector *detector, int64_t timeout_ns, int64_t now_ns)
{
    int64_t old_enough_at_ns = NO_DEADLINE;

    if (detector->read_at_ns == NO_DEADLINE) {
        /* Pairs with the increment in wait_begin. */
        detector->reading = atomic_load(&detector->table->header->waits);
        if (detector->reading != detector->scanned_order) {
            /* The later the reading, the more waits the next scan covers. */
            if (now_ns < detector->pause_until_ns - timeout_ns)
                return detector->pause_until_ns - timeout_ns;
            detector->read_at_ns = now_ns;
        }
    }
    if (detector->read_at_ns != NO_DEADLINE)
        old_enough_at_ns = detector->read_at_ns + timeout_ns;

    int64_t wanted_ns =
        earlier(old_enough_at_ns, earlier(detector->retry_at_ns, detector->full_at_ns));
    int64_t due_ns = later(wanted_ns, detector->pause_until_ns);

    if (now_ns < due_ns)
        return due_ns;
    if (now_ns >= old_enough_at_ns) {
        detector->scanned_order = detector->reading;
        detector->read_at_ns = NO_DEADLINE;
    }
    run_scan(detector, timeout_ns, now_ns);
    return now_ns;
}

bool detector_is_caught_up(const struct detector *detector, uint64_t *seen_waits)
{
    *seen_waits = detector->scanned_order;
    return detector->reading == detector->scanned_order && detector->read_at_ns == NO_DEADLINE;
}

struct detector *detector_new(const struct agent *agent)
{
    struct detector *detector = malloc(sizeof *detector);

    if (detector == NULL)
        return NULL;
    /* With scanned_order at 0, the waits that an earlier daemon left behind are scanned too. */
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
