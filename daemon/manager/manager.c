#include "daemon/manager/manager.h"

#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "daemon/base/systemd.h"
#include "daemon/base/thread.h"
#include "daemon/config/keys.h"
#include "daemon/manager/lifecycle.h"
#include "shm/core/futex.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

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
 * between receiving a call and serving it.
 */
struct manager {
    struct lifecycle lifecycle;
    pthread_t thread;
    int timer_fd; /* unlike a timeout of epoll_wait, it has no slack and counts microseconds */
    int64_t timer_ns;
    struct call *_Atomic submitted; /* the latest first */
    struct call *postponed;         /* they wait for a slot; the earliest first */
    atomic_bool reloaded, stopping;
};

static void submit(struct manager *manager, struct call *call)
{
    struct call *before = GET(manager->submitted);

    /* The release pairs with the acquire in take_calls. */
    do
        call->next = before;
    while (!atomic_compare_exchange_weak_explicit(&manager->submitted, &before, call,
                                                  memory_order_release, memory_order_relaxed));
    eventfd_write(manager->lifecycle.wake_fd, 1);
}

bool manager_accept(struct manager *manager, int socket, const struct peer *peer,
                    const struct message *message)
{
    struct call *call = call_new(socket, peer, message);

    if (call != NULL)
        submit(manager, call);
    return call != NULL;
}

/* The earliest first. */
static struct call *take_calls(struct manager *manager)
{
    struct call *rest = atomic_exchange_explicit(&manager->submitted, NULL, memory_order_acquire);
    struct call *first = NULL;

    while (rest != NULL) {
        struct call *call = rest;

        rest = call->next;
        call->next = first;
        first = call;
    }
    return first;
}

void manager_reload(struct manager *manager)
{
    manager->reloaded = true;
    eventfd_write(manager->lifecycle.wake_fd, 1);
}

static void finish_reload(struct lifecycle *lifecycle)
{
    struct settings settings;

    if (lifecycle->service != NULL) {
        service_apply_settings(lifecycle->service);
        settings_get(&settings);
        config_log_deferred(&settings, &lifecycle->service->table->geometry);
    }
    log_event(NULL, LOG_INFO, &(struct log_fields){.event = "reload"}, "reloaded the settings");
    sd_notify(0, "READY=1");
}

/* Returns whether more may be pending. The eventfd and the timer are edge-triggered, and never
 * read. */
static bool take_events(struct manager *manager, int timeout_ms, bool *woken)
{
    struct lifecycle *lifecycle = &manager->lifecycle;
    struct epoll_event events[EVENTS_MAX];
    int count = epoll_wait(lifecycle->epoll_fd, events, EVENTS_MAX, timeout_ms);

    for (int i = 0; i < count; i++) {
        uint64_t tag = events[i].data.u64;

        if (tag == TAG_WAKE)
            *woken = true;
        else if (tag == TAG_TIMER)
            manager->timer_ns = NO_DEADLINE;
        else if (tag == TAG_FILES)
            lifecycle_read_files(lifecycle);
        else if (lifecycle->service != NULL)
            reaper_hint(lifecycle->service->reaper, tag);
    }
    return count == EVENTS_MAX;
}

static void serve_call(struct lifecycle *lifecycle, struct call *call)
{
    /* The second try is on the table that replaces one which the first found unfit. */
    for (int tries = 0; tries < 2; tries++) {
        lifecycle_check(lifecycle);
        if (lifecycle->service == NULL)
            lifecycle_upkeep(lifecycle);
        if (lifecycle->service != NULL && call_serve(call, lifecycle->service))
            return;
    }
    lifecycle_check(lifecycle);
    call_refuse(call, lifecycle->outage.text);
}

/* Serves the calls of a list in order, and leaves in it those that must wait. */
static void serve_list(struct lifecycle *lifecycle, struct call **list)
{
    while (*list != NULL) {
        struct call *call = *list;

        if (lifecycle->service != NULL && call_must_wait(call, lifecycle->service)) {
            list = &call->next;
            continue;
        }
        *list = call->next;
        serve_call(lifecycle, call);
        call_free(call);
    }
}

/* Returns whether it was woken meanwhile. */
static bool serve_calls(struct manager *manager)
{
    struct lifecycle *lifecycle = &manager->lifecycle;
    struct call *arrived = take_calls(manager);
    struct call **end = &manager->postponed;
    bool woken = false;

    if (arrived == NULL)
        return false;
    /* Whatever died before these were sent has given its hint by now. */
    while (take_events(manager, 0, &woken))
        continue;
    lifecycle_check(lifecycle);
    if (lifecycle->service != NULL) {
        if (!lifecycle->is_watched || lifecycle->files.fd < 0)
            reaper_hint_close(lifecycle->service->reaper);
        reaper_settle(lifecycle->service->reaper);
    }
    while (*end != NULL)
        end = &(*end)->next;
    *end = arrived;
    serve_list(lifecycle, &manager->postponed);
    return woken;
}

static void set_timer(struct manager *manager, int64_t due_ns)
{
    struct itimerspec when = {0};

    if (due_ns == manager->timer_ns)
        return;
    /* All zero would turn it off. */
    if (due_ns != NO_DEADLINE)
        when.it_value = (struct timespec){due_ns / SECOND_NS, due_ns % SECOND_NS | 1};
    timerfd_settime(manager->timer_fd, TFD_TIMER_ABSTIME, &when, NULL);
    manager->timer_ns = due_ns;
}

/* Returns when there is more to do. */
static int64_t do_what_is_due(struct manager *manager)
{
    struct lifecycle *lifecycle = &manager->lifecycle;

    lifecycle_check(lifecycle);
    if (lifecycle->due_ns != NO_DEADLINE && lifecycle->due_ns <= clock_now_ns())
        lifecycle_upkeep(lifecycle);
    if (lifecycle->service != NULL) {
        service_do_notices(lifecycle->service);
        reaper_run(lifecycle->service->reaper);
        lifecycle_check(lifecycle);
    }
    serve_list(lifecycle, &manager->postponed);
    if (lifecycle->service == NULL)
        return lifecycle->due_ns;
    return earlier(lifecycle->due_ns, reaper_due_ns(lifecycle->service->reaper));
}

static void run(void *arg)
{
    struct manager *manager = arg;

    while (!manager->stopping) {
        bool woken;

        if (atomic_exchange(&manager->reloaded, false))
            finish_reload(&manager->lifecycle);
        woken = serve_calls(manager);
        set_timer(manager, do_what_is_due(manager));
        if (!woken)
            take_events(manager, -1, &woken);
    }
    while (take_events(manager, 0, &(bool){false}))
        continue;
    lifecycle_check(&manager->lifecycle);
    if (manager->lifecycle.service != NULL)
        service_allow_rollback(manager->lifecycle.service);
}

static int listen_to(const struct manager *manager, int fd, uint32_t flags, enum tag tag)
{
    struct epoll_event event = {.events = EPOLLIN | flags, .data.u64 = tag};

    return epoll_ctl(manager->lifecycle.epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

static void manager_free(struct manager *manager)
{
    descriptor_close(&manager->timer_fd);
    descriptor_close(&manager->lifecycle.epoll_fd);
    free(manager);
}

struct manager *manager_start(struct storage *storage, struct workers *workers, int wake_fd,
                              bool force, const struct manager_hooks *hooks,
                              struct problem *problem)
{
    struct manager *manager = calloc(1, sizeof *manager);
    int error;

    if (manager == NULL) {
        problem_set(problem, "out of memory");
        return NULL;
    }
    manager->lifecycle = (struct lifecycle){.storage = storage,
                                            .workers = workers,
                                            .hooks = *hooks,
                                            .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
                                            .wake_fd = wake_fd};
    manager->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    manager->timer_ns = NO_DEADLINE;
    if (manager->lifecycle.epoll_fd < 0 || manager->timer_fd < 0 ||
        listen_to(manager, wake_fd, EPOLLET, TAG_WAKE) < 0 ||
        listen_to(manager, manager->timer_fd, EPOLLET, TAG_TIMER) < 0) {
        problem_set(problem, "cannot set up epoll: %s", strerror(errno));
        manager_free(manager);
        return NULL;
    }
    if (lifecycle_begin(&manager->lifecycle, force, problem)) {
        if (listen_to(manager, manager->lifecycle.files.fd, 0, TAG_FILES) < 0)
            file_events_deinit(&manager->lifecycle.files);
        error = thread_start(&manager->thread, "hf-manager", run, manager);
        if (error == 0)
            return manager;
        problem_set(problem, "cannot start a thread: %s", strerror(-error));
    }
    lifecycle_end(&manager->lifecycle);
    manager_free(manager);
    return NULL;
}

static void free_list(struct call *list)
{
    for (struct call *next; list != NULL; list = next) {
        next = list->next;
        call_free(list);
    }
}

void manager_stop(struct manager *manager)
{
    if (manager == NULL)
        return;
    manager->stopping = true;
    eventfd_write(manager->lifecycle.wake_fd, 1);
    pthread_join(manager->thread, NULL);
    /* Closed unanswered, as a kill would leave them. */
    free_list(manager->postponed);
    free_list(take_calls(manager));
    lifecycle_end(&manager->lifecycle);
    manager_free(manager);
}
