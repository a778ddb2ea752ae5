/*
 * HTTP POSTs through libcurl in a libevent loop. They share idle connections, and one that finds
 * none opens another, so no exchange waits for a second. A request is never sent twice.
 */
#ifndef CLUSTER_ETCD_HTTP_H
#define CLUSTER_ETCD_HTTP_H

#include "cluster/etcd/client.h"

#include <curl/curl.h>

enum {
    HTTP_HEADER_BYTES_MAX = 64 << 10,
    HTTP_STATUS_OK = 200,
};

struct http_end {
    CURLcode error;
    const char *detail; /* libcurl's words for the error */
    int system_error;   /* the errno of a connection that could not be made, or 0 */
    bool was_sent;      /* some of the request may have left */
    bool is_oversized;
    long status;
    struct etcd_bytes body; /* or what was left of it after the last line */
};

/* The callbacks run from the loop, outside libcurl, and may start and cancel any exchange. */
struct http_request {
    const char *endpoint, *path;
    const char *body;  /* must outlast the exchange */
    const char *token; /* or NULL */
    long connect_timeout_ms;
    /* If it is set, a body with HTTP_STATUS_OK is given line by line, as it comes. */
    void (*line)(struct etcd_bytes line, void *argument);
    /* The exchange is no longer valid by then. */
    void (*end)(const struct http_end *end, void *argument);
    void *argument;
};

struct http;
struct exchange;

/* NULL without memory. */
struct http *http_new(struct event_base *base, const struct etcd_options *options);

/* Once it has no exchanges. NULL is fine. */
void http_free(struct http *http);

/* After a silence: the idle connections may be as dead, as when a firewall has forgotten them. */
void http_distrust_connections(struct http *http);

/* It has no time limit once it is connected. NULL without memory. */
struct exchange *exchange_start(struct http *http, const struct http_request *request);

bool exchange_was_sent(const struct exchange *exchange);

/* Closes its connection. NULL is fine. */
void exchange_cancel(struct exchange *exchange);

#endif
