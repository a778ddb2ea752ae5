#include "daemon/base/metrics_port.h"

#include "daemon/base/log.h"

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
};

struct metrics_port {
    struct event_base *base;
    void (*scrape)(void *arg);
    void *arg;
    struct evhttp *http;
    struct evhttp_bound_socket *bound;
    char address[METRICS_ADDRESS_SIZE];
    struct event *resume;
    struct bufferevent *connections[CONNECTIONS_MAX]; /* oldest first, each with a reference */
    size_t connection_count;
    struct evhttp_request *requests[CONNECTIONS_MAX]; /* while there are any, a scrape is out */
    size_t request_count;
};

/* libevent keeps a request whose connection has closed until it is answered. */
void metrics_port_answer(struct metrics_port *port, const char *text, size_t size)
{
    while (port->request_count > 0) {
        struct evhttp_request *request = port->requests[--port->request_count];
        struct evbuffer *body = evhttp_request_get_output_buffer(request);
        struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
        bool ok = text != NULL && evbuffer_add(body, text, size) == 0;

        evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
        evhttp_add_header(headers, "Connection", "close");
        evhttp_send_reply(request, ok ? HTTP_OK : HTTP_SERVUNAVAIL, NULL, NULL);
    }
}

static void on_request(struct evhttp_request *request, void *arg)
{
    struct metrics_port *port = arg;

    if (port->request_count == CONNECTIONS_MAX) {
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    port->requests[port->request_count++] = request;
    if (port->request_count == 1)
        port->scrape(port->arg);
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
    struct metrics_port *port = arg;
    struct bufferevent *connection = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    size_t open_count = 0, kept = 0;

    for (size_t i = 0; i < port->connection_count; i++)
        open_count += is_open(port->connections[i]);
    if (open_count == CONNECTIONS_MAX)
        shutdown(bufferevent_getfd(port->connections[0]), SHUT_RDWR);
    for (size_t i = 0; i < port->connection_count; i++) {
        if (is_open(port->connections[i]) && (i > 0 || open_count < CONNECTIONS_MAX))
            port->connections[kept++] = port->connections[i];
        else
            bufferevent_decref(port->connections[i]);
    }
    if (connection != NULL) {
        evbuffer_add_cb(bufferevent_get_input(connection), on_input, connection);
        bufferevent_incref(connection);
        port->connections[kept++] = connection;
    }
    port->connection_count = kept;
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
    struct metrics_port *port = arg;

    (void)fd, (void)events;
    if (port->bound != NULL)
        evconnlistener_enable(evhttp_bound_socket_get_listener(port->bound));
}

struct metrics_port *metrics_port_new(struct event_base *base, void (*scrape)(void *arg), void *arg)
{
    struct metrics_port *port = calloc(1, sizeof *port);

    if (port == NULL)
        return NULL;
    port->base = base;
    port->scrape = scrape;
    port->arg = arg;
    port->http = evhttp_new(base);
    port->resume = evtimer_new(base, on_resume, port);
    if (port->http == NULL || port->resume == NULL ||
        evhttp_set_cb(port->http, "/metrics", on_request, port) != 0) {
        metrics_port_free(port);
        return NULL;
    }
    resume_timer = port->resume;
    evhttp_set_bevcb(port->http, on_connection, port);
    evhttp_set_allowed_methods(port->http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(port->http, HEADERS_MAX_BYTES);
    evhttp_set_max_body_size(port->http, 0);
    evhttp_set_timeout(port->http, IDLE_TIMEOUT_S);
    return port;
}

static void unbind(struct metrics_port *port)
{
    if (port->bound != NULL)
        evhttp_del_accept_socket(port->http, port->bound);
    port->bound = NULL;
    port->address[0] = '\0';
}

/* Listens on address in place of any other. A failure, a negative errno, changes nothing. */
static int bind_address(struct metrics_port *port, const char *address)
{
    struct sockaddr_storage parsed;
    struct evconnlistener *acceptor;
    struct evhttp_bound_socket *bound;
    int size = sizeof parsed;

    if (evutil_parse_sockaddr_port(address, (struct sockaddr *)&parsed, &size) < 0)
        return -EINVAL;
    acceptor = evconnlistener_new_bind(
        port->base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        CONNECTIONS_MAX, (struct sockaddr *)&parsed, size);
    if (acceptor == NULL)
        return -errno;
    evconnlistener_set_error_cb(acceptor, on_accept_error);
    bound = evhttp_bind_listener(port->http, acceptor);
    if (bound == NULL) {
        evconnlistener_free(acceptor);
        return -ENOMEM;
    }
    unbind(port);
    port->bound = bound;
    snprintf(port->address, sizeof port->address, "%s", address);
    return 0;
}

static long number_of(const char *address)
{
    const char *colon = strrchr(address, ':');

    return colon != NULL ? strtol(colon + 1, NULL, 10) : 0;
}

static int move_to(struct metrics_port *port, const char *address)
{
    char old[METRICS_ADDRESS_SIZE];
    int error = bind_address(port, address);

    if (error != -EADDRINUSE || number_of(address) != number_of(port->address))
        return error;
    /* The old address may be what is in the way, as 127.0.0.1 is for 0.0.0.0. */
    memcpy(old, port->address, sizeof old);
    unbind(port);
    error = bind_address(port, address);
    if (error < 0)
        bind_address(port, old);
    return error;
}

int metrics_port_listen(struct metrics_port *port, const char *address)
{
    int error = 0;

    if (address[0] == '\0') {
        unbind(port);
    } else if (strcmp(address, port->address) != 0) {
        error = move_to(port, address);
        if (error == 0)
            log_message(LOG_INFO, "serving metrics at http://%s/metrics", address);
    }
    return error;
}

void metrics_port_free(struct metrics_port *port)
{
    if (port == NULL)
        return;
    metrics_port_answer(port, NULL, 0);
    if (port->http != NULL)
        evhttp_free(port->http);
    for (size_t i = 0; i < port->connection_count; i++)
        bufferevent_decref(port->connections[i]);
    if (port->resume != NULL)
        event_free(port->resume);
    free(port);
}
