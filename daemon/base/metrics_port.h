/*
 * The HTTP port that Prometheus scrapes; a process has one at most. Whoever can reach it is served,
 * so everything is bounded: the connections, a request's size and time, and the work, of which
 * there is one scrape at a time whose result all that wait share. For the event loop's thread.
 */
#ifndef DAEMON_BASE_METRICS_PORT_H
#define DAEMON_BASE_METRICS_PORT_H

#include <stddef.h>

enum {
    METRICS_ADDRESS_SIZE = 64,
};

struct event_base;
struct metrics_port;

/* It listens nowhere yet. Follow each scrape with metrics_port_answer. NULL without memory. */
struct metrics_port *metrics_port_new(struct event_base *base, void (*scrape)(void *arg),
                                      void *arg);

/* ADDRESS:PORT, or "" for nowhere. A failure, a negative errno, leaves the old address in force. */
int metrics_port_listen(struct metrics_port *port, const char *address);

/* text is NULL if the scrape failed. */
void metrics_port_answer(struct metrics_port *port, const char *text, size_t size);

/* NULL is fine. */
void metrics_port_free(struct metrics_port *port);

#endif
