#include "daemon/manager/manager.h"

#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "daemon/base/thread.h"
#include "daemon/config/keys.h"
#include "daemon/manager/lifecycle.h"
#include "shm/core/futex.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <systemd/sd-daemon.h>

enum {
    EVENTS_MAX = 64
};

enum tag {
    TAG_WAKE,
    TAG_TIMER,
    TAG_FILES,
};

/*
 * It has an epoll of its own, not a libevent base, because it must take in every pending hint
 * between receiving a request and serving it.
 */
struct steward {
    struct tenure tenure;
    pthread_t thread;
    int timer_fd; /* unlike a timeout of epoll_wait, it has no slack and counts microseconds */
    int64_t timer_ns;
    struct request *_Atomic submitted; /* the latest first */
    struct request *postponed;         /* they wait for a slot; the earliest first */
    atomic_bool reloaded, stopping;
};

void steward_submit(struct steward *steward, struct request *request)
{
    struct request *before = GET(steward->submitted);

    /* The release pairs with the acquire in take_requests. */
    do
        request->next = before;
    while (!atomic_compare_exchange_weak_explicit(&steward->submitted, &before, request,
                                                  memory_order_release, memory_order_relaxed));
    eventfd_write(steward->tenure.wake_fd, 1);
}

/* The earliest first. */
static struct request *take_requests(struct steward *steward)
{
    struct request *rest =
        atomic_exchange_explicit(&steward->submitted, NULL, memory_order_acquire);
    struct request *first = NULL;

    while (rest != NULL) {
        struct request *request = rest;

        rest = request->next;
        request->next = first;
        first = request;
    }
    return first;
}

void steward_reload(struct steward *steward)
{
    steward->reloaded = true;
    eventfd_write(steward->tenure.wake_fd, 1);
}

static void finish_reload(struct tenure *tenure)
{
    struct settings settings;

    if (tenure->service != NULL) {
        service_apply_settings(tenure->service);
        settings_get(&settings);
        config_log_deferred(&settings, &tenure->service->table->geometry);
    }
    log_event(NULL, LOG_INFO, &(struct log_fields){.event = "reload"}, "reloaded the settings");
    sd_notify(0, "READY=1");
}

/* Returns whether more may be pending. The eventfd and the timer are edge-triggered, and never
 * read. */
static bool take_events(struct steward *steward, int timeout_ms, bool *woken)
{
    struct tenure *tenure = &steward->tenure;
    struct epoll_event events[EVENTS_MAX];
    int count = epoll_wait(tenure->epoll_fd, events, EVENTS_MAX, timeout_ms);

    for (int i = 0; i < count; i++) {
        uint64_t tag = events[i].data.u64;

        if (tag == TAG_WAKE)
            *woken = true;
        else if (tag == TAG_TIMER)
            steward->timer_ns = NO_DEADLINE;
        else if (tag == TAG_FILES)
            tenure_read_files(tenure);
        else if (tenure->service != NULL)
            reaper_hint(tenure->service->reaper, tag);
    }
    return count == EVENTS_MAX;
}

static void serve_request(struct tenure *tenure, struct request *request)
{
    /* The second try is on the table that replaces one which the first found unfit. */
    for (int tries = 0; tries < 2; tries++) {
        tenure_check(tenure);
        if (tenure->service == NULL)
            tenure_upkeep(tenure);
        if (tenure->service != NULL && request_serve(request, tenure->service))
            return;
    }
    tenure_check(tenure);
    request_refuse(request, tenure->outage.text);
}

/* Serves the requests of a list in order, and leaves in it those that must wait. */
static void serve_list(struct tenure *tenure, struct request **list)
{
    while (*list != NULL) {
        struct request *request = *list;

        if (tenure->service != NULL && request_must_wait(request, tenure->service)) {
            list = &request->next;
            continue;
        }
        *list = request->next;
        serve_request(tenure, request);
        request_free(request);
    }
}

/* Returns whether it was woken meanwhile. */
static bool serve_requests(struct steward *steward)
{
    struct tenure *tenure = &steward->tenure;
    struct request *arrived = take_requests(steward);
    struct request **end = &steward->postponed;
    bool woken = false;

    if (arrived == NULL)
        return false;
    /* Whatever died before these were sent has given its hint by now. */
    while (take_events(steward, 0, &woken))
        continue;
    tenure_check(tenure);
    if (tenure->service != NULL) {
        if (!tenure->is_watched || tenure->files.fd < 0)
            reaper_hint_close(tenure->service->reaper);
        reaper_settle(tenure->service->reaper);
    }
    while (*end != NULL)
        end = &(*end)->next;
    *end = arrived;
    serve_list(tenure, &steward->postponed);
    return woken;
}

static void set_timer(struct steward *steward, int64_t due_ns)
{
    struct itimerspec when = {0};

    if (due_ns == steward->timer_ns)
        return;
    /* All zero would turn it off. */
    if (due_ns != NO_DEADLINE)
        when.it_value = (struct timespec){due_ns / SECOND_NS, due_ns % SECOND_NS | 1};
    timerfd_settime(steward->timer_fd, TFD_TIMER_ABSTIME, &when, NULL);
    steward->timer_ns = due_ns;
}

/* Returns when there is more to do. */
static int64_t do_what_is_due(struct steward *steward)
{
    struct tenure *tenure = &steward->tenure;

    tenure_check(tenure);
    if (tenure->due_ns != NO_DEADLINE && tenure->due_ns <= clock_now_ns())
        tenure_upkeep(tenure);
    if (tenure->service != NULL) {
        service_do_chores(tenure->service);
        reaper_run(tenure->service->reaper);
        tenure_check(tenure);
    }
    serve_list(tenure, &steward->postponed);
    if (tenure->service == NULL)
        return tenure->due_ns;
    return earlier(tenure->due_ns, reaper_due_ns(tenure->service->reaper));
}

static void run(void *arg)
{
    struct steward *steward = arg;

    while (!steward->stopping) {
        bool woken;

        if (atomic_exchange(&steward->reloaded, false))
            finish_reload(&steward->tenure);
        woken = serve_requests(steward);
        set_timer(steward, do_what_is_due(steward));
        if (!woken)
            take_events(steward, -1, &woken);
    }
}

static int listen_to(const struct steward *steward, int fd, uint32_t flags, enum tag tag)
{
    struct epoll_event event = {.events = EPOLLIN | flags, .data.u64 = tag};

    return epoll_ctl(steward->tenure.epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

static void steward_free(struct steward *steward)
{
    descriptor_close(&steward->timer_fd);
    descriptor_close(&steward->tenure.epoll_fd);
    free(steward);
}

struct steward *steward_start(struct storage *storage, struct workers *workers, int wake_fd,
                              bool force, const struct steward_hooks *hooks,
                              struct problem *problem)
{
    struct steward *steward = calloc(1, sizeof *steward);
    int error;

    if (steward == NULL) {
        problem_set(problem, "out of memory");
        return NULL;
    }
    steward->tenure = (struct tenure){.storage = storage,
                                      .workers = workers,
                                      .hooks = *hooks,
                                      .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
                                      .wake_fd = wake_fd};
    steward->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    steward->timer_ns = NO_DEADLINE;
    if (steward->tenure.epoll_fd < 0 || steward->timer_fd < 0 ||
        listen_to(steward, wake_fd, EPOLLET, TAG_WAKE) < 0 ||
        listen_to(steward, steward->timer_fd, EPOLLET, TAG_TIMER) < 0) {
        problem_set(problem, "cannot set up epoll: %s", strerror(errno));
        steward_free(steward);
        return NULL;
    }
    if (tenure_begin(&steward->tenure, force, problem)) {
        if (listen_to(steward, steward->tenure.files.fd, 0, TAG_FILES) < 0)
            file_events_deinit(&steward->tenure.files);
        error = thread_start(&steward->thread, "hf-steward", run, steward);
        if (error == 0)
            return steward;
        problem_set(problem, "cannot start a thread: %s", strerror(-error));
    }
    tenure_end(&steward->tenure);
    steward_free(steward);
    return NULL;
}

static void free_list(struct request *list)
{
    for (struct request *next; list != NULL; list = next) {
        next = list->next;
        request_free(list);
    }
}

void steward_stop(struct steward *steward)
{
    if (steward == NULL)
        return;
    steward->stopping = true;
    eventfd_write(steward->tenure.wake_fd, 1);
    pthread_join(steward->thread, NULL);
    /* Closed unanswered, as a kill would leave them. */
    free_list(steward->postponed);
    free_list(take_requests(steward));
    tenure_end(&steward->tenure);
    steward_free(steward);
}
