#include "cluster/program/service.h"

#include "cluster/config/endpoints.h"
#include "cluster/program/metrics.h"
#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "daemon/base/metrics_port.h"
#include "daemon/base/systemd.h"
#include "shm/lock/peek.h"

#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sysexits.h>

enum {
    TICK_US = 500000, /* how soon a lost table is noticed, and how often the watchdog is fed */
};

struct service {
    const struct cluster_config *config;
    const char *socket;
    struct event_base *base;
    struct event *signals, *tick;
    int signal_fd;
    struct etcd_client *etcd;
    struct metrics_port *metrics;
    struct attachment attachment;
    bool has_watchdog, is_stopping;
    int status;
    /* What was last said of each, so as to say it once. */
    struct problem daemon_trouble, shown_status;
    int metrics_error;
};

static void end(struct service *service, int status)
{
    service->status = status;
    event_base_loopbreak(service->base);
}

static void on_keeper_ended(const char *problem, void *argument)
{
    if (problem != NULL)
        log_message(LOG_ERR, "%s", problem);
    end(argument, problem != NULL ? EX_DATAERR : EXIT_SUCCESS);
}

/* Stores the text, and says whether it differs from the one before. */
static bool is_news(struct problem *last, const char *text)
{
    bool differs = strncmp(last->text, text, sizeof last->text - 1) != 0;

    problem_set(last, "%s", text);
    return differs;
}

static void attach(struct service *service)
{
    struct keeper_options options = {.base = service->base,
                                     .etcd = service->etcd,
                                     .config = service->config,
                                     .ended = on_keeper_ended,
                                     .argument = service};
    struct problem problem;

    switch (attachment_open(&service->attachment, service->socket, options, &problem)) {
    case ATTACH_DONE:
        service->daemon_trouble.text[0] = '\0';
        sd_notify(0, "READY=1");
        break;
    case ATTACH_LATER:
        if (is_news(&service->daemon_trouble, problem.text))
            log_message(LOG_WARNING, "waiting for holdfastd: %s", problem.text);
        break;
    case ATTACH_FAILED:
        log_message(LOG_ERR, "%s", problem.text);
        end(service, EXIT_FAILURE);
        break;
    }
}

/* A port that is taken is no reason to stop serving keys. */
static void listen_for_scrapes(struct service *service)
{
    const char *address = service->config->metrics_listen;
    int error = metrics_port_listen(service->metrics, address);

    if (error < 0 && error != service->metrics_error)
        log_message(LOG_ERR,
                    "cannot serve metrics at %s: %s; trying again. If that lasts, change "
                    "metrics_listen",
                    address, strerror(-error));
    service->metrics_error = error;
}

/* For systemctl status. */
static void show_status(struct service *service)
{
    const struct keeper *keeper = service->attachment.keeper;
    const char *text = keeper != NULL ? keeper_trouble(keeper) : service->daemon_trouble.text;

    if (is_news(&service->shown_status, text))
        sd_notifyf(0, "STATUS=%s", text);
}

static void on_tick(evutil_socket_t none, short events, void *argument)
{
    struct service *service = argument;
    struct attachment *attachment = &service->attachment;

    (void)none, (void)events;
    if (service->has_watchdog)
        sd_notify(0, "WATCHDOG=1");
    if (service->is_stopping)
        return;
    if (attachment->session != NULL && hf_check(attachment->session) != HF_OK) {
        log_message(LOG_WARNING, "the lock table was replaced, and its cluster keys are lost; "
                                 "joining the new one");
        attachment_close(attachment);
    }
    listen_for_scrapes(service);
    if (attachment->session == NULL)
        attach(service);
    show_status(service);
}

static void on_signal(evutil_socket_t fd, short events, void *argument)
{
    struct service *service = argument;
    struct signalfd_siginfo info;

    (void)events;
    if (read(fd, &info, sizeof info) != sizeof info || service->is_stopping)
        return;
    if (info.ssi_signo == SIGHUP) {
        log_message(LOG_NOTICE, "settings are read only at the start; restart to change them");
        return;
    }
    service->is_stopping = true;
    sd_notify(0, "STOPPING=1");
    log_message(LOG_INFO, "stopping; held keys lapse unless holdfast-etcd is back within ttl");
    if (service->attachment.keeper != NULL)
        keeper_stop(service->attachment.keeper);
    else
        end(service, EXIT_SUCCESS);
}

static void on_scrape(void *argument)
{
    struct service *service = argument;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    bool is_whole = false;

    if (out != NULL) {
        metrics_print(&service->attachment, service->etcd, out);
        is_whole = fclose(out) == 0;
    }
    metrics_port_answer(service->metrics, is_whole ? text : NULL, size);
    free(text);
}

/* Reading a record that has just been given back can fault if the table's file system is full. */
static void on_bus_error(int number)
{
    peek_recover();
    signal(number, SIG_DFL);
    raise(number);
}

/* Returns a descriptor for those that the loop handles. */
static int take_signals(void)
{
    sigset_t signals;

    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error, .sa_flags = SA_NODEFER},
              NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* The coarse clock, which is libevent's default, would add up to 4 ms to each handoff's timer. */
static struct event_base *precise_base_new(void)
{
    struct event_config *config = event_config_new();
    struct event_base *base;

    if (config == NULL)
        return NULL;
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    base = event_base_new_with_config(config);
    event_config_free(config);
    return base;
}

static bool make_loop(struct service *service)
{
    event_set_log_callback(log_for_libevent);
    service->signal_fd = take_signals();
    service->base = service->signal_fd >= 0 ? precise_base_new() : NULL;
    if (service->base == NULL)
        return false;
    service->signals =
        event_new(service->base, service->signal_fd, EV_READ | EV_PERSIST, on_signal, service);
    service->tick = event_new(service->base, -1, EV_PERSIST, on_tick, service);
    service->metrics = metrics_port_new(service->base, on_scrape, service);
    return service->signals != NULL && service->tick != NULL && service->metrics != NULL &&
           event_add(service->signals, NULL) == 0 &&
           event_add(service->tick, &(struct timeval){.tv_usec = TICK_US}) == 0;
}

static bool start(struct service *service, struct problem *problem)
{
    const struct cluster_config *config = service->config;
    const char *plain = endpoints_first_plain(&config->etcd);

    if (mkdir(config->state_dir, 0700) < 0 && errno != EEXIST)
        return problem_set(problem, "cannot make %s: %s; make it, or set state_dir",
                           SHOWN(config->state_dir), strerror(errno));
    if (!make_loop(service))
        return problem_set(problem, "cannot set up the event loop: %s", strerror(errno));
    if (plain != NULL && etcd_is_set(config->user))
        log_message(LOG_WARNING, "the password goes to %s unencrypted; use https://", plain);
    service->has_watchdog = sd_watchdog_enabled(0, NULL) > 0;
    service->etcd = etcd_client_new(service->base, &config->etcd, problem);
    event_active(service->tick, EV_TIMEOUT, 0);
    return service->etcd != NULL;
}

static void stop(struct service *service)
{
    attachment_close(&service->attachment);
    etcd_client_free(service->etcd);
    metrics_port_free(service->metrics);
    if (service->signals != NULL)
        event_free(service->signals);
    if (service->tick != NULL)
        event_free(service->tick);
    if (service->base != NULL)
        event_base_free(service->base);
    libevent_global_shutdown();
    descriptor_close(&service->signal_fd);
}

int cluster_service_run(const struct cluster_config *config, const char *socket)
{
    struct service service = {
        .config = config, .socket = socket, .signal_fd = -1, .status = EXIT_FAILURE};
    struct problem problem;

    if (start(&service, &problem))
        event_base_dispatch(service.base);
    else
        log_message(LOG_ERR, "%s", problem.text);
    stop(&service);
    return service.status;
}
