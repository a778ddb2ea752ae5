#include "cluster/deadlock/detector.h"

#include "cluster/deadlock/board.h"
#include "cluster/deadlock/describe.h"
#include "cluster/deadlock/encoding.h"
#include "cluster/deadlock/gather.h"
#include "cluster/deadlock/prune.h"
#include "cluster/deadlock/search.h"
#include "common/clock.h"
#include "daemon/deadlock/any_wait.h"
#include "daemon/deadlock/text.h"
#include "shm/core/liveness.h"

#include <event2/event.h>

/* A deadlock takes GATHER_AGE_MS and up to five pauses to end. */
enum {
    PAUSE_MIN_MS = 100,
    PAUSE_MAX_MS = 300,
    PAUSE_PER_WORK = 20,
    /* Room in a report for its question and answers. */
    ROUND_BYTES = 48 * (CLUSTER_HOSTS_MAX + 1),
};

struct cluster_detector {
    struct keeper *keeper;
    const struct agent *agent;
    struct event *timer;
    struct gather *gather;
    struct board board;
    struct search search;
    struct view_standing standing; /* during a scan */
    uint64_t victims;
    struct log_limit victim_limit, trouble_limit;
};

/* Out of touch, only the cycles that need neither etcd's queues nor other hosts are looked for. */
static size_t queue_of(const void *name, size_t length, struct view_entry *out, size_t room,
                       void *argument)
{
    const struct cluster_detector *detector = argument;

    return detector->standing.is_current ? view_queue(detector->keeper, name, length, out, room)
                                         : 0;
}

static const char *host_name(uint64_t incarnation, void *argument)
{
    const struct cluster_detector *detector = argument;

    return view_host_name(detector->keeper, incarnation);
}

static bool is_alive(const struct request_origin *waiter, void *argument)
{
    const struct cluster_detector *detector = argument;

    return !liveness_is_dead(detector->agent, gather_wait_of(detector->gather, waiter)->session);
}

static void fail_victim(const struct request_origin *victim, const char *text, void *argument)
{
    struct cluster_detector *detector = argument;
    const struct wait *wait = gather_wait_of(detector->gather, victim);
    struct petition_id id = {wait->session, wait->serial, wait->slot};
    struct deadlock_step step;

    if (!petition_answer(detector->agent->table, &id, PETITION_DEADLOCK, text))
        return;
    detector->victims++;
    describe_request(victim, &step);
    step_log(&detector->victim_limit, "deadlock", &step, text);
}

static bool move_waiter(const struct request_origin *waiter, const struct request_origin *ahead_of,
                        void *argument)
{
    const struct cluster_detector *detector = argument;

    return any_wait_move(detector->agent, gather_wait_of(detector->gather, waiter),
                         gather_wait_of(detector->gather, ahead_of)) == WAIT_CHANGED;
}

static void warn(struct cluster_detector *detector, const char *cause)
{
    log_event(&detector->trouble_limit, LOG_WARNING, &(struct log_fields){.event = "deadlock"},
              "deadlocks between hosts may last, because %s; give the waits for cluster keys "
              "timeouts",
              cause);
}

static bool fits(const struct report *report)
{
    char *text = report_encode(report);
    bool is_small = text == NULL || strlen(text) <= REPORT_BYTES_MAX - ROUND_BYTES;

    free(text);
    return is_small;
}

static void read_own_report(struct cluster_detector *detector, const struct cluster_source *source,
                            struct report *own)
{
    struct report whole = {.incarnation = detector->standing.incarnation};
    bool is_whole;

    gather_report(detector->gather, source, &whole);
    is_whole = report_prune(&whole, REPORT_SESSIONS_MAX, own);
    while (!fits(own)) {
        uint32_t most_sessions = own->sessions.count / 2;

        report_clear(own);
        is_whole = report_prune(&whole, most_sessions, own);
    }
    if (!is_whole)
        warn(detector, "too many sessions here wait while they hold what others wait for");
    report_clear(&whole);
}

/* Returns the text to publish, or NULL if there is none. */
static char *search_cluster(struct cluster_detector *detector)
{
    struct cluster_source source = {queue_of, host_name, detector};
    struct search_actions actions = {is_alive, fail_victim, move_waiter, detector};
    struct report own = {0};
    const struct report *reports[CLUSTER_HOSTS_MAX + 1] = {&own};
    struct search_input input = {
        .own = &own, .reports = reports, .report_count = 1, .source = &source};
    char *text = NULL;

    read_own_report(detector, &source, &own);
    if (own.failed) {
        warn(detector, "memory is short");
    } else if (own.holds.count == 0) {
        search_clear(&detector->search);
    } else {
        if (detector->standing.is_current)
            input.report_count =
                board_read(&detector->board, &own, reports, &input.stored_question);
        input.now_ns = cluster_clock_ns();
        if (!search_run(&detector->search, &input, &actions))
            warn(detector, "memory is short, or the hosts' waits make too large a graph");
        text = report_encode(&own);
    }
    report_clear(&own);
    return text;
}

static void scan_after(struct cluster_detector *detector, int64_t pause_ms)
{
    evtimer_add(detector->timer, &(struct timeval){.tv_usec = pause_ms * 1000});
}

static void scan(evutil_socket_t fd, short events, void *argument)
{
    struct cluster_detector *detector = argument;
    int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    enum petitions petitions = gather_waits(detector->gather);
    char *text = NULL;

    (void)fd;
    (void)events;
    view_standing(detector->keeper, &detector->standing);
    if (petitions == PETITIONS_COUNT)
        text = search_cluster(detector);
    else
        search_clear(&detector->search);

    bool is_settled = detector->standing.is_current && board_publish(&detector->board, text);
    int64_t pause_ms =
        (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) * PAUSE_PER_WORK / MILLISECOND_NS;

    free(text);
    if (petitions != PETITIONS_NONE || !is_settled)
        scan_after(detector,
                   pause_ms < PAUSE_MIN_MS ? PAUSE_MIN_MS : earlier(pause_ms, PAUSE_MAX_MS));
}

static void wake(void *argument)
{
    struct cluster_detector *detector = argument;

    if (!evtimer_pending(detector->timer, NULL))
        scan_after(detector, PAUSE_MIN_MS);
}

static void on_report(uint64_t incarnation, const struct etcd_bytes *value, void *argument)
{
    struct cluster_detector *detector = argument;

    if (board_note(&detector->board, incarnation, value))
        wake(detector);
}

static void on_forget(void *argument)
{
    struct cluster_detector *detector = argument;

    board_forget(&detector->board);
}

struct cluster_detector *cluster_detector_new(struct keeper *keeper)
{
    const struct keeper_options *options = view_options(keeper);
    struct cluster_detector *detector = calloc(1, sizeof *detector);

    if (detector == NULL)
        return NULL;
    detector->keeper = keeper;
    detector->board.keeper = keeper;
    detector->agent = options->agent;
    detector->timer = evtimer_new(options->base, scan, detector);
    detector->gather = gather_new(keeper);
    if (detector->timer == NULL || detector->gather == NULL) {
        cluster_detector_free(detector);
        return NULL;
    }
    view_observe(keeper, &(struct view_observer){.petition = wake,
                                                 .report = on_report,
                                                 .forget_reports = on_forget,
                                                 .argument = detector});
    return detector;
}

void cluster_detector_free(struct cluster_detector *detector)
{
    if (detector == NULL)
        return;
    view_observe(detector->keeper, NULL);
    if (detector->timer != NULL)
        event_free(detector->timer);
    gather_free(detector->gather);
    board_deinit(&detector->board);
    search_clear(&detector->search);
    free(detector);
}

uint64_t cluster_detector_victims(const struct cluster_detector *detector)
{
    return detector->victims;
}
