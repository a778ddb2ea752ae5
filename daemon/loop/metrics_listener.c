#include "daemon/loop/metrics_listener.h"

#include "daemon/base/log.h"
#include "daemon/base/metrics_port.h"
#include "daemon/base/warnings.h"
#include "daemon/config/settings.h"
#include "daemon/report/query.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

enum {
    BIND_RETRY_S = 1,
    BODY_MAX_BYTES = 16384, /* of the answer; the metrics take a quarter of it */
};

struct metrics_listener {
    struct workers *workers;
    struct metrics_port *port;
    struct event *scraped, *retry;

    /* The worker's, from workers_submit until it activates scraped. */
    struct job job;
    struct sink sink;
    bool succeeded;
    size_t body_size;
    char body[BODY_MAX_BYTES];
};

#define LISTENER_OF(pointer, member) \
    ((struct metrics_listener *)((char *)(pointer)-offsetof(struct metrics_listener, member)))

static bool append_body(struct sink *sink, const void *bytes, size_t size)
{
    struct metrics_listener *listener = LISTENER_OF(sink, sink);

    if (size > sizeof listener->body - listener->body_size)
        return false;
    memcpy(listener->body + listener->body_size, bytes, size);
    listener->body_size += size;
    return true;
}

static void scrape(struct job *job, const struct job_context *context)
{
    static const char request[] = "{\"command\":\"metrics\"}";
    static const struct peer nobody = {.uid = (uid_t)-1, .gid = (gid_t)-1};
    struct metrics_listener *listener = LISTENER_OF(job, job);
    char error[QUERY_ERROR_SIZE];

    listener->body_size = 0;
    listener->succeeded = context && query_run(context, &nobody, request, strlen(request),
                                               &listener->sink, error) == MESSAGE_OK;
    event_active(listener->scraped, 0, 0);
}

static void on_scraped(evutil_socket_t fd, short events, void *arg)
{
    struct metrics_listener *listener = arg;

    (void)fd, (void)events;
    metrics_port_answer(listener->port, listener->succeeded ? listener->body : NULL,
                        listener->body_size);
}

static void on_request(void *arg)
{
    struct metrics_listener *listener = arg;

    if (workers_submit(listener->workers, &listener->job) < 0)
        metrics_port_answer(listener->port, NULL, 0);
}

static void on_retry(evutil_socket_t fd, short events, void *arg)
{
    (void)fd, (void)events;
    metrics_listener_configure(arg);
}

struct metrics_listener *metrics_listener_new(struct event_base *base, struct workers *workers)
{
    struct metrics_listener *listener = calloc(1, sizeof *listener);

    if (listener == NULL)
        return NULL;
    listener->workers = workers;
    listener->job.run = scrape;
    listener->sink.write = append_body;
    listener->port = metrics_port_new(base, on_request, listener);
    listener->scraped = event_new(base, -1, 0, on_scraped, listener);
    listener->retry = evtimer_new(base, on_retry, listener);
    if (listener->port == NULL || listener->scraped == NULL || listener->retry == NULL) {
        metrics_listener_free(listener);
        return NULL;
    }
    return listener;
}

void metrics_listener_configure(struct metrics_listener *listener)
{
    struct settings settings;
    struct problem failure = {""};
    int error;

    settings_get(&settings);
    error = metrics_port_listen(listener->port, settings.metrics_listen);
    if (error < 0) {
        problem_set(&failure, "cannot serve metrics at %s: %s; trying again every second",
                    settings.metrics_listen, strerror(-error));
        evtimer_add(listener->retry, &(struct timeval){.tv_sec = BIND_RETRY_S});
    }
    if (warning_set(WARNING_METRICS_LISTEN, failure.text) && failure.text[0] != '\0')
        log_message(LOG_ERR, "%s. If that lasts, change metrics_listen and reload", failure.text);
}

void metrics_listener_free(struct metrics_listener *listener)
{
    if (listener == NULL)
        return;
    metrics_port_free(listener->port);
    if (listener->scraped != NULL)
        event_free(listener->scraped);
    if (listener->retry != NULL)
        event_free(listener->retry);
    free(listener);
}
