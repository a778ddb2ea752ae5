#include "daemon/loop/server.h"

#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "daemon/base/prerequisites.h"
#include "daemon/base/systemd.h"
#include "daemon/files/fault.h"
#include "daemon/files/placement.h"
#include "daemon/jobs/workers.h"
#include "daemon/loop/admission.h"
#include "daemon/loop/endpoint.h"
#include "daemon/loop/metrics_listener.h"
#include "daemon/loop/missing_names.h"
#include "daemon/loop/reception.h"
#include "daemon/loop/reload.h"

#include <event2/thread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

enum {
    EVENT_SIGNAL,
    EVENT_WATCHDOG,
    EVENT_CHECK_SOCKET,
    EVENT_CHECK_PLACEMENT,
    EVENT_GIVE_UP,
    EVENT_COMMAND_ENDED,
    EVENT_COUNT,
};

struct server {
    const struct options *options;
    struct storage storage;
    struct endpoint endpoint;
    struct event_base *base;
    struct event *events[EVENT_COUNT];
    struct workers *workers;
    struct manager *manager;
    struct reception *reception;
    struct reload *reload;
    struct missing_names *missing_names; /* until the first reload */
    struct metrics_listener *metrics;
    int signal_fd, wake_fd;
    struct command *command; /* or NULL */
    int status;
};

/* The signals that the loop handles. With --private there are none: the command gets them. */
static sigset_t taken_signals(const struct options *options)
{
    sigset_t signals;

    sigemptyset(&signals);
    if (options->command == NULL) {
        sigaddset(&signals, SIGHUP);
        sigaddset(&signals, SIGINT);
        sigaddset(&signals, SIGTERM);
    }
    return signals;
}

void server_prepare(const struct options *options, struct inherited_state *inherited)
{
    sigset_t blocked = options->command != NULL ? command_signals() : taken_signals(options);
    struct rlimit limit;

    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &inherited->signal_mask);
    /* An inherited SIG_IGN would discard the command's status. */
    signal(SIGCHLD, SIG_DFL);
    getrlimit(RLIMIT_NOFILE, &inherited->descriptor_limit);
    limit = inherited->descriptor_limit;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void on_signal(evutil_socket_t fd, short what, void *arg)
{
    struct server *server = arg;
    struct signalfd_siginfo info;

    (void)what;
    if (read(fd, &info, sizeof info) != sizeof info)
        return;
    if (info.ssi_signo == SIGHUP) {
        reload_request(server->reload);
    } else {
        log_message(LOG_INFO, "stopping; every lock stays held");
        event_base_loopbreak(server->base);
    }
}

static void on_command_ended(evutil_socket_t none, short what, void *arg)
{
    struct server *server = arg;

    (void)none;
    (void)what;
    server->status = command_finish(server->command);
    event_base_loopbreak(server->base);
}

static void on_watchdog(evutil_socket_t none, short what, void *arg)
{
    (void)none;
    (void)what;
    (void)arg;
    sd_notify(0, "WATCHDOG=1");
}

static void on_check_placement(evutil_socket_t none, short what, void *arg)
{
    (void)none;
    (void)what;
    (void)arg;
    placement_check();
}

static void on_give_up(evutil_socket_t none, short what, void *arg)
{
    struct server *server = arg;

    (void)none;
    (void)what;
    server->status = EXIT_FAILURE;
    event_base_loopbreak(server->base);
}

static bool open_reception(struct server *server, struct problem *problem)
{
    reception_free(server->reception);
    server->reception = NULL;
    if (!endpoint_is_bound(&server->endpoint) && !endpoint_bind(&server->endpoint, problem))
        return false;
    server->reception =
        reception_new(server->base, server->endpoint.fd, server->manager, server->workers);
    return server->reception != NULL || problem_set(problem, "out of memory");
}

static void on_check_socket(evutil_socket_t none, short what, void *arg)
{
    static struct log_limit limit;
    struct server *server = arg;
    struct problem problem;

    (void)none;
    (void)what;
    if (server->reception != NULL && endpoint_is_bound(&server->endpoint))
        return;
    if (open_reception(server, &problem)) {
        log_event(&limit, LOG_WARNING, NULL, "%s was removed; listening on it again",
                  SHOWN(server->endpoint.path));
    } else {
        log_event(&limit, LOG_ERR, NULL, "%s", problem.text);
        event_add(server->events[EVENT_CHECK_SOCKET], &(struct timeval){.tv_sec = 1});
    }
}

static void directories_checked(void *arg)
{
    event_active(((struct server *)arg)->events[EVENT_CHECK_SOCKET], 0, 0);
}

static void manager_gave_up(void *arg)
{
    event_active(((struct server *)arg)->events[EVENT_GIVE_UP], 0, 0);
}

static void command_ended(void *arg)
{
    event_active(((struct server *)arg)->events[EVENT_COMMAND_ENDED], 0, 0);
}

static void settings_published(void *arg)
{
    struct server *server = arg;

    missing_names_free(server->missing_names);
    server->missing_names = NULL;
    manager_reload(server->manager);
    metrics_listener_configure(server->metrics);
}

static bool make_events(struct server *server)
{
    struct event_base *base = server->base;
    struct event **events = server->events;
    uint64_t watchdog_us = 0;

    events[EVENT_SIGNAL] =
        event_new(base, server->signal_fd, EV_READ | EV_PERSIST, on_signal, server);
    events[EVENT_WATCHDOG] = event_new(base, -1, EV_PERSIST, on_watchdog, server);
    events[EVENT_CHECK_SOCKET] = event_new(base, -1, 0, on_check_socket, server);
    events[EVENT_CHECK_PLACEMENT] = event_new(base, -1, EV_PERSIST, on_check_placement, server);
    events[EVENT_GIVE_UP] = event_new(base, -1, 0, on_give_up, server);
    events[EVENT_COMMAND_ENDED] = event_new(base, -1, 0, on_command_ended, server);
    for (int i = 0; i < EVENT_COUNT; i++) {
        if (events[i] == NULL)
            return false;
    }
    if (sd_watchdog_enabled(0, &watchdog_us) > 0) {
        struct timeval period = {(time_t)(watchdog_us / 2 / 1000000),
                                 (suseconds_t)(watchdog_us / 2 % 1000000)};

        if (event_add(events[EVENT_WATCHDOG], &period) < 0)
            return false;
    }
    return event_add(events[EVENT_SIGNAL], NULL) == 0 &&
           event_add(events[EVENT_CHECK_PLACEMENT],
                     &(struct timeval){.tv_sec = PLACEMENT_INTERVAL_S}) == 0;
}

static bool make_loop(struct server *server)
{
    sigset_t signals = taken_signals(server->options);

    event_set_log_callback(log_for_libevent);
    server->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    server->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (server->signal_fd < 0 || server->wake_fd < 0 || evthread_use_pthreads() < 0)
        return false;
    server->base = event_base_new();
    server->workers = workers_new(server->wake_fd);
    if (server->base == NULL || server->workers == NULL)
        return false;
    server->reload = reload_new(server->base, server->workers, &server->options->config,
                                settings_published, server);
    server->metrics = metrics_listener_new(server->base, server->workers);
    return server->reload != NULL && server->metrics != NULL && make_events(server);
}

static bool has_descriptors(const struct inherited_state *inherited, struct problem *problem)
{
    enum {
        LEAST = 64 /* about half of them are its own */
    };

    return inherited->descriptor_limit.rlim_max >= LEAST ||
           problem_set(problem,
                       "holdfastd needs at least %d file descriptors; raise its hard "
                       "RLIMIT_NOFILE (ulimit -Hn, or LimitNOFILE= in its unit)",
                       LEAST);
}

static bool start(struct server *server, const struct allowlist *allowlist,
                  const struct inherited_state *inherited, struct problem *problem)
{
    const struct options *options = server->options;
    struct manager_hooks hooks = {directories_checked, manager_gave_up, server};

    if (!has_descriptors(inherited, problem) || !prerequisites_check(problem) ||
        !endpoint_init(&server->endpoint, options->runtime_dir, options->command == NULL, problem))
        return false;
    server->storage.runtime.exclusion.socket_is_inherited = server->endpoint.inherited;
    if (storage_claim(&server->storage, problem) != CLAIM_DONE)
        return false;
    if (!make_loop(server))
        return problem_set(problem, "cannot set up the event loop: %s", strerror(errno));
    admission_init();
    fault_init(server->wake_fd);
    server->manager = manager_start(&server->storage, server->workers, server->wake_fd,
                                    options->force, &hooks, problem);
    if (server->manager == NULL || !open_reception(server, problem))
        return false;
    placement_init(options->runtime_dir, options->linger_file);
    if (options->user)
        log_message(LOG_INFO, "clients need: export HOLDFAST_SOCKET=%s/socket",
                    SHOWN(options->runtime_dir));
    /* Until the loop runs, connections wait in the backlog, so nobody is refused too early. */
    server->missing_names = missing_names_new(server->base, allowlist, options->config.path);
    if (server->missing_names == NULL)
        return problem_set(problem, "out of memory");
    metrics_listener_configure(server->metrics);
    return server->command == NULL ||
           command_start(server->command, command_ended, server, problem);
}

static void stop(struct server *server)
{
    if (server->command != NULL)
        command_finish(server->command);
    reception_free(server->reception);
    endpoint_deinit(&server->endpoint);
    if (server->workers != NULL)
        workers_stop(server->workers);
    metrics_listener_free(server->metrics);
    manager_stop(server->manager);
    workers_free(server->workers);
    reload_free(server->reload);
    missing_names_free(server->missing_names);
    for (int i = 0; i < EVENT_COUNT; i++) {
        if (server->events[i] != NULL)
            event_free(server->events[i]);
    }
    if (server->base != NULL)
        event_base_free(server->base);
    libevent_global_shutdown();
    storage_deinit(&server->storage);
    descriptor_close(&server->signal_fd);
    descriptor_close(&server->wake_fd);
}

int server_run(const struct options *options, const struct allowlist *allowlist,
               const struct inherited_state *inherited, struct command *command)
{
    struct server server = {.options = options, .command = command, .signal_fd = -1, .wake_fd = -1};
    struct problem problem;

    storage_init(&server.storage, options->runtime_dir, options->state_dir);
    /* The daemon admits its own group, which many users may share. */
    if (options->user)
        server.storage.runtime.mode = 0700;
    if (start(&server, allowlist, inherited, &problem)) {
        sd_notify(0, "READY=1");
        if (event_base_dispatch(server.base) < 0)
            server.status = EXIT_FAILURE;
        sd_notify(0, "STOPPING=1");
    } else {
        log_message(LOG_ERR, "%s", problem.text);
        server.status = EXIT_FAILURE;
    }
    stop(&server);
    return server.status;
}
