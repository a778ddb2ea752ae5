#include "cluster/etcd/http.h"

#include "common/clock.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <urcu/list.h>

enum {
    KEEPALIVE_S = 5,
};

struct http {
    struct event_base *base;
    const struct etcd_options *options;
    CURLM *multi;
    struct event *timer;
    struct cds_list_head ready; /* exchanges that have a line or have ended */
    int64_t distrusted_ms;      /* connections from before this time are not reused; or 0 */
};

struct exchange {
    struct http *http;
    struct http_request request;
    CURL *easy;
    struct curl_slist *headers;
    struct cds_list_head ready;
    struct evbuffer *input;
    size_t header_bytes;
    size_t message_bytes; /* of the body so far, or of its last line */
    bool has_lines, has_ended;
    struct http_end end;
    char detail[CURL_ERROR_SIZE];
};

static void mark_ready(struct exchange *exchange)
{
    if (cds_list_empty(&exchange->ready))
        cds_list_add_tail(&exchange->ready, &exchange->http->ready);
}

/*
 * Runs just before the request is sent. If a connection that was reused closes without an answer,
 * libcurl sends the request again on a new one, although etcd may have applied it. That stops here.
 */
// NOLINTNEXTLINE(readability-non-const-parameter): libcurl gives the type
static int on_connected(void *argument, char *remote, char *local, int remote_port, int local_port)
{
    struct exchange *exchange = argument;

    (void)remote, (void)local, (void)remote_port, (void)local_port;
    if (exchange->end.was_sent)
        return CURL_PREREQFUNC_ABORT;
    exchange->end.was_sent = true;
    return CURL_PREREQFUNC_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): libcurl gives the type
static size_t on_header(char *bytes, size_t one, size_t size, void *argument)
{
    struct exchange *exchange = argument;

    (void)bytes, (void)one;
    exchange->header_bytes += size;
    exchange->end.is_oversized = exchange->header_bytes > HTTP_HEADER_BYTES_MAX;
    return exchange->end.is_oversized ? 0 : size;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *argument)
{
    struct exchange *exchange = argument;
    const char *newline;

    (void)one;
    curl_easy_getinfo(exchange->easy, CURLINFO_RESPONSE_CODE, &exchange->end.status);
    exchange->has_lines = exchange->request.line != NULL && exchange->end.status == HTTP_STATUS_OK;
    newline = exchange->has_lines ? memrchr(bytes, '\n', size) : NULL;
    if (newline != NULL) {
        exchange->message_bytes = (size_t)(bytes + size - newline - 1);
        mark_ready(exchange);
    } else {
        exchange->message_bytes += size;
    }
    exchange->end.is_oversized = exchange->message_bytes > ETCD_REPLY_BYTES_MAX;
    return exchange->end.is_oversized || evbuffer_add(exchange->input, bytes, size) < 0 ? 0 : size;
}

static void exchange_free(struct exchange *exchange)
{
    curl_easy_cleanup(exchange->easy);
    curl_slist_free_all(exchange->headers);
    if (exchange->input != NULL)
        evbuffer_free(exchange->input);
    free(exchange);
}

static void report_end(struct exchange *exchange)
{
    struct http_end *end = &exchange->end;
    size_t size = end->error == CURLE_OK ? evbuffer_get_length(exchange->input) : 0;
    const char *body = size > 0 ? (const char *)evbuffer_pullup(exchange->input, -1) : "";
    long system_error = 0;

    curl_easy_getinfo(exchange->easy, CURLINFO_RESPONSE_CODE, &end->status);
    curl_easy_getinfo(exchange->easy, CURLINFO_OS_ERRNO, &system_error);
    curl_multi_remove_handle(exchange->http->multi, exchange->easy);
#if CURL_AT_LEAST_VERSION(8, 6, 0)
    end->is_oversized |= end->error == CURLE_TOO_LARGE; /* libcurl has limits of its own */
#endif
    if (body == NULL)
        end->error = CURLE_OUT_OF_MEMORY;
    end->body = body != NULL ? (struct etcd_bytes){body, size} : etcd_text("");
    end->system_error = (int)system_error;
    end->detail = exchange->detail[0] != '\0' ? exchange->detail : curl_easy_strerror(end->error);
    exchange->request.end(end, exchange->request.argument);
    exchange_free(exchange);
}

/* Any callback may cancel any exchange, so each step starts from the head of the list. */
static void report_ready(struct http *http)
{
    while (!cds_list_empty(&http->ready)) {
        struct exchange *exchange = cds_list_first_entry(&http->ready, struct exchange, ready);
        size_t size;
        char *line =
            // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): what was freed had left the list
            exchange->has_lines ? evbuffer_readln(exchange->input, &size, EVBUFFER_EOL_LF) : NULL;

        if (line != NULL) {
            exchange->request.line((struct etcd_bytes){line, size}, exchange->request.argument);
            free(line);
            continue;
        }
        cds_list_del_init(&exchange->ready);
        if (exchange->has_ended)
            report_end(exchange);
    }
}

/* For the timer too, whose descriptor is CURL_SOCKET_TIMEOUT. */
static void on_event(evutil_socket_t fd, short events, void *argument)
{
    struct http *http = argument;
    int actions = ((events & EV_READ) != 0 ? CURL_CSELECT_IN : 0) |
                  ((events & EV_WRITE) != 0 ? CURL_CSELECT_OUT : 0);
    const CURLMsg *message;
    int count;

    curl_multi_socket_action(http->multi, fd, actions, &count);
    while ((message = curl_multi_info_read(http->multi, &count)) != NULL) {
        void *owner;
        struct exchange *exchange;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        exchange = owner;
        exchange->end.error = message->data.result;
        exchange->has_ended = true;
        mark_ready(exchange);
    }
    report_ready(http);
}

/*
 * Returning a failure from this or the next would abort every exchange. One that is left without
 * its event runs into its caller's time limit instead.
 */
static int set_socket(CURL *easy, curl_socket_t fd, int wanted, void *argument, void *old_event)
{
    struct http *http = argument;
    int events = ((wanted & CURL_POLL_IN) != 0 ? EV_READ : 0) |
                 ((wanted & CURL_POLL_OUT) != 0 ? EV_WRITE : 0);
    struct event *event = NULL;

    (void)easy;
    if (old_event != NULL)
        event_free(old_event);
    if (wanted != CURL_POLL_REMOVE)
        event = event_new(http->base, fd, (short)(events | EV_PERSIST), on_event, http);
    if (event != NULL)
        event_add(event, NULL);
    curl_multi_assign(http->multi, fd, event);
    return 0;
}

static int set_timer(CURLM *multi, long ms, void *argument)
{
    struct http *http = argument;

    (void)multi;
    if (ms < 0)
        evtimer_del(http->timer);
    else
        event_add(http->timer, &(struct timeval){ms / 1000, ms % 1000 * 1000});
    return 0;
}

struct http *http_new(struct event_base *base, const struct etcd_options *options)
{
    struct http *http = calloc(1, sizeof *http);

    if (http == NULL || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        free(http);
        return NULL;
    }
    http->base = base;
    http->options = options;
    CDS_INIT_LIST_HEAD(&http->ready);
    http->multi = curl_multi_init();
    http->timer = evtimer_new(base, on_event, http);
    if (http->multi == NULL || http->timer == NULL) {
        http_free(http);
        return NULL;
    }
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, set_socket);
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, (long)ETCD_RUNNING_MAX + ETCD_URGENT_MAX);
    return http;
}

void http_free(struct http *http)
{
    if (http == NULL)
        return;
    curl_multi_cleanup(http->multi);
    if (http->timer != NULL)
        event_free(http->timer);
    free(http);
    curl_global_cleanup();
}

void http_distrust_connections(struct http *http)
{
    http->distrusted_ms = clock_now_ms();
}

#define SET(easy, option, value) (curl_easy_setopt(easy, CURLOPT_##option, value) == CURLE_OK)

static bool set_connection(CURL *easy, long timeout_ms)
{
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* Otherwise canceling an exchange waits for its name lookup, and the loop with it. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    return SET(easy, PROXY, "") && SET(easy, NOSIGNAL, 1L) &&
           SET(easy, HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
           SET(easy, CONNECTTIMEOUT_MS, timeout_ms) && SET(easy, TCP_KEEPALIVE, 1L) &&
           SET(easy, TCP_KEEPIDLE, (long)KEEPALIVE_S) &&
           SET(easy, TCP_KEEPINTVL, (long)KEEPALIVE_S);
}

/* libcurl counts whole seconds, and takes 0 for no limit. */
static bool set_lifetime(CURL *easy, const struct http *http)
{
    long seconds = (long)((clock_now_ms() - http->distrusted_ms) / 1000);

    return http->distrusted_ms == 0 || SET(easy, MAXLIFETIME_CONN, seconds > 1 ? seconds : 1L);
}

static bool set_tls(CURL *easy, const struct etcd_options *options)
{
    /* ca_file takes the place of the system's authorities. */
    if (etcd_is_set(options->ca_file)) {
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
        if (!SET(easy, CAINFO, options->ca_file))
            return false;
    }
    /* With no passphrase at all, an encrypted key would ask for one on the terminal. */
    return (!etcd_is_set(options->cert_file) ||
            (SET(easy, SSLCERT, options->cert_file) && SET(easy, KEYPASSWD, ""))) &&
           (!etcd_is_set(options->key_file) || SET(easy, SSLKEY, options->key_file));
}

static bool add_header(struct exchange *exchange, const char *header)
{
    struct curl_slist *headers = curl_slist_append(exchange->headers, header);

    if (headers != NULL)
        exchange->headers = headers;
    return headers != NULL;
}

static bool add_token(struct exchange *exchange, const char *token)
{
    char *header;
    bool added;

    if (asprintf(&header, "Authorization: %s", token) < 0)
        return false;
    added = add_header(exchange, header);
    free(header);
    return added;
}

static bool set_request(struct exchange *exchange)
{
    const struct http_request *request = &exchange->request;
    CURL *easy = exchange->easy;
    char url[ETCD_URL_SIZE + 32];

    snprintf(url, sizeof url, "%s%s", request->endpoint, request->path);
    /* With Hasleader, a member that has no leader fails calls and ends watches. Else it hangs. */
    return add_header(exchange, "Grpc-Metadata-Hasleader: true") &&
           add_header(exchange, "Content-Type: application/json") &&
           add_header(exchange, "Expect:") &&
           (request->token == NULL || add_token(exchange, request->token)) && SET(easy, URL, url) &&
           SET(easy, HTTPHEADER, exchange->headers) && SET(easy, POSTFIELDS, request->body);
}

static bool set_callbacks(struct exchange *exchange)
{
    CURL *easy = exchange->easy;

    return SET(easy, PRIVATE, exchange) && SET(easy, ERRORBUFFER, exchange->detail) &&
           SET(easy, PREREQFUNCTION, on_connected) && SET(easy, PREREQDATA, exchange) &&
           SET(easy, HEADERFUNCTION, on_header) && SET(easy, HEADERDATA, exchange) &&
           SET(easy, WRITEFUNCTION, on_body) && SET(easy, WRITEDATA, exchange);
}

struct exchange *exchange_start(struct http *http, const struct http_request *request)
{
    struct exchange *exchange = calloc(1, sizeof *exchange);

    if (exchange == NULL)
        return NULL;
    exchange->http = http;
    exchange->request = *request;
    CDS_INIT_LIST_HEAD(&exchange->ready);
    exchange->easy = curl_easy_init();
    exchange->input = evbuffer_new();
    if (exchange->easy != NULL && exchange->input != NULL &&
        set_connection(exchange->easy, request->connect_timeout_ms) &&
        set_lifetime(exchange->easy, http) && set_tls(exchange->easy, http->options) &&
        set_request(exchange) && set_callbacks(exchange) &&
        curl_multi_add_handle(http->multi, exchange->easy) == CURLM_OK)
        return exchange;
    exchange_free(exchange);
    return NULL;
}

bool exchange_was_sent(const struct exchange *exchange)
{
    return exchange->end.was_sent;
}

void exchange_cancel(struct exchange *exchange)
{
    if (exchange == NULL)
        return;
    cds_list_del(&exchange->ready);
    curl_multi_remove_handle(exchange->http->multi, exchange->easy);
    exchange_free(exchange);
}
