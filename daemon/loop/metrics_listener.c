/*
 * Whoever can reach the port is served, so everything is bounded: the connections, a request's size
 * and time, and the work, of which there is one job at a time whose result all that wait share.
 */
#include "daemon/loop/metrics_listener.h"

#include "daemon/base/log.h"
#include "daemon/base/warnings.h"
#include "daemon/config/settings.h"
#include "daemon/report/query.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    CONNECTIONS_MAX = 16,
    HEADERS_MAX_BYTES = 8192,
    IDLE_TIMEOUT_S = 10,
    BIND_RETRY_S = 1,
    BODY_MAX_BYTES = 16384, /* of the answer; the metrics take a quarter of it */
};

struct metrics_listener {
    struct event_base *base;
    struct workers *workers;
    struct evhttp *http;
    struct evhttp_bound_socket *bound;
    char address[SETTINGS_ADDRESS_SIZE];
    struct event *scraped, *resume, *retry;
    struct bufferevent *connections[CONNECTIONS_MAX]; /* oldest first, each with a reference */
    size_t connection_count;
    struct evhttp_request *requests[CONNECTIONS_MAX]; /* while there are any, the job is out */
    size_t request_count;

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

/* libevent keeps a request whose connection has closed until it is answered. */
static void answer_all(struct metrics_listener *listener, bool succeeded)
{
    while (listener->request_count > 0) {
        struct evhttp_request *request = listener->requests[--listener->request_count];
        struct evbuffer *body = evhttp_request_get_output_buffer(request);
        struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
        bool ok = succeeded && evbuffer_add(body, listener->body, listener->body_size) == 0;

        evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
        evhttp_add_header(headers, "Connection", "close");
        evhttp_send_reply(request, ok ? HTTP_OK : HTTP_SERVUNAVAIL, NULL, NULL);
    }
}

static void on_scraped(evutil_socket_t fd, short events, void *arg)
{
    struct metrics_listener *listener = arg;

    (void)fd, (void)events;
    answer_all(listener, listener->succeeded);
}

static void on_request(struct evhttp_request *request, void *arg)
{
    struct metrics_listener *listener = arg;

    if (listener->request_count == CONNECTIONS_MAX) {
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    listener->requests[listener->request_count++] = request;
    if (listener->request_count == 1 && workers_submit(listener->workers, &listener->job) < 0)
        answer_all(listener, false);
}

/* When evhttp ends a connection it clears the callbacks. */
static bool is_open(struct bufferevent *connection)
{
    void *owner = NULL;

    bufferevent_getcb(connection, NULL, NULL, NULL, &owner);
    return owner != NULL;
}

/* evhttp's own limits leave out the line that gives a chunk's size. */
static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *arg)
{
    if (change->n_added > 0 && evbuffer_get_length(input) > (size_t)4 * HEADERS_MAX_BYTES)
        shutdown(bufferevent_getfd(arg), SHUT_RDWR);
}

/*
 * libevent 2.1 cannot limit connections. Here a new one takes the place of the oldest. Our
 * reference keeps a connection's events in the loop after evhttp has ended it, so the descriptor
 * must stay open as long: hence BEV_OPT_CLOSE_ON_FREE.
 */
static struct bufferevent *on_connection(struct event_base *base, void *arg)
{
    struct metrics_listener *listener = arg;
    struct bufferevent *connection = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    size_t open_count = 0, kept = 0;

    for (size_t i = 0; i < listener->connection_count; i++)
        open_count += is_open(listener->connections[i]);
    if (open_count == CONNECTIONS_MAX)
        shutdown(bufferevent_getfd(listener->connections[0]), SHUT_RDWR);
    for (size_t i = 0; i < listener->connection_count; i++) {
        if (is_open(listener->connections[i]) && (i > 0 || open_count < CONNECTIONS_MAX))
            listener->connections[kept++] = listener->connections[i];
        else
            bufferevent_decref(listener->connections[i]);
    }
    if (connection != NULL) {
        evbuffer_add_cb(bufferevent_get_input(connection), on_input, connection);
        bufferevent_incref(connection);
        listener->connections[kept++] = connection;
    }
    listener->connection_count = kept;
    return connection;
}

/* libevent gives the callback for accept's errors no argument of ours. */
static struct event *resume_timer;

/* Without the pause, a daemon that is out of descriptors would spin. */
static void on_accept_error(struct evconnlistener *acceptor, void *http)
{
    static struct log_limit limit;

    (void)http;
    log_event(&limit, LOG_WARNING, NULL, "cannot accept a scrape of the metrics: %s",
              strerror(errno));
    evconnlistener_disable(acceptor);
    evtimer_add(resume_timer, &(struct timeval){.tv_sec = 1});
}

static void on_resume(evutil_socket_t fd, short events, void *arg)
{
    struct metrics_listener *listener = arg;

    (void)fd, (void)events;
    if (listener->bound != NULL)
        evconnlistener_enable(evhttp_bound_socket_get_listener(listener->bound));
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
    listener->base = base;
    listener->workers = workers;
    listener->job.run = scrape;
    listener->sink.write = append_body;
    listener->http = evhttp_new(base);
    listener->scraped = event_new(base, -1, 0, on_scraped, listener);
    listener->resume = evtimer_new(base, on_resume, listener);
    listener->retry = evtimer_new(base, on_retry, listener);
    if (listener->http == NULL || listener->scraped == NULL || listener->resume == NULL ||
        listener->retry == NULL ||
        evhttp_set_cb(listener->http, "/metrics", on_request, listener) != 0) {
        metrics_listener_free(listener);
        return NULL;
    }
    resume_timer = listener->resume;
    evhttp_set_bevcb(listener->http, on_connection, listener);
    evhttp_set_allowed_methods(listener->http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(listener->http, HEADERS_MAX_BYTES);
    evhttp_set_max_body_size(listener->http, 0);
    evhttp_set_timeout(listener->http, IDLE_TIMEOUT_S);
    return listener;
}

static void unbind(struct metrics_listener *listener)
{
    if (listener->bound != NULL)
        evhttp_del_accept_socket(listener->http, listener->bound);
    listener->bound = NULL;
    listener->address[0] = '\0';
}

/* Listens on address in place of any other. A failure, a negative errno, changes nothing. */
static int bind_address(struct metrics_listener *listener, const char *address)
{
    struct sockaddr_storage parsed;
    struct evconnlistener *acceptor;
    struct evhttp_bound_socket *bound;
    int size = sizeof parsed;

    if (evutil_parse_sockaddr_port(address, (struct sockaddr *)&parsed, &size) < 0)
        return -EINVAL;
    acceptor =
        evconnlistener_new_bind(listener->base, NULL, NULL,
                                LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                                CONNECTIONS_MAX, (struct sockaddr *)&parsed, size);
    if (acceptor == NULL)
        return -errno;
    evconnlistener_set_error_cb(acceptor, on_accept_error);
    bound = evhttp_bind_listener(listener->http, acceptor);
    if (bound == NULL) {
        evconnlistener_free(acceptor);
        return -ENOMEM;
    }
    unbind(listener);
    listener->bound = bound;
    snprintf(listener->address, sizeof listener->address, "%s", address);
    return 0;
}

static long port_of(const char *address)
{
    const char *colon = strrchr(address, ':');

    return colon != NULL ? strtol(colon + 1, NULL, 10) : 0;
}

static int move_to(struct metrics_listener *listener, const char *address)
{
    char old[SETTINGS_ADDRESS_SIZE];
    int error = bind_address(listener, address);

    if (error != -EADDRINUSE || port_of(address) != port_of(listener->address))
        return error;
    /* The old address may be what is in the way, as 127.0.0.1 is for 0.0.0.0. */
    memcpy(old, listener->address, sizeof old);
    unbind(listener);
    error = bind_address(listener, address);
    if (error < 0)
        bind_address(listener, old);
    return error;
}

void metrics_listener_configure(struct metrics_listener *listener)
{
    struct settings settings;
    const char *address = settings.metrics_listen;
    struct problem failure = {""};

    settings_get(&settings);
    if (address[0] == '\0') {
        unbind(listener);
    } else if (strcmp(address, listener->address) != 0) {
        int error = move_to(listener, address);

        if (error == 0) {
            log_message(LOG_INFO, "serving metrics at http://%s/metrics", address);
        } else {
            problem_set(&failure, "cannot serve metrics at %s: %s; trying again every second",
                        address, strerror(-error));
            evtimer_add(listener->retry, &(struct timeval){.tv_sec = BIND_RETRY_S});
        }
    }
    if (warning_set(WARNING_METRICS_LISTEN, failure.text) && failure.text[0] != '\0')
        log_message(LOG_ERR, "%s. If that lasts, change metrics_listen and reload", failure.text);
}

void metrics_listener_free(struct metrics_listener *listener)
{
    if (listener == NULL)
        return;
    answer_all(listener, false);
    if (listener->http != NULL)
        evhttp_free(listener->http);
    for (size_t i = 0; i < listener->connection_count; i++)
        bufferevent_decref(listener->connections[i]);
    if (listener->scraped != NULL)
        event_free(listener->scraped);
    if (listener->resume != NULL)
        event_free(listener->resume);
    if (listener->retry != NULL)
        event_free(listener->retry);
    free(listener);
}
