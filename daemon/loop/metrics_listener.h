/* Has a worker answer each scrape of the metrics. Every call is for the event loop's thread. */
#ifndef DAEMON_LOOP_METRICS_LISTENER_H
#define DAEMON_LOOP_METRICS_LISTENER_H

#include "daemon/jobs/job.h"

struct event_base;
struct metrics_listener;

/* It listens nowhere yet. NULL without memory. */
struct metrics_listener *metrics_listener_new(struct event_base *base, struct workers *workers);

/*
 * Follows the setting metrics_listen. A failure leaves the old address in force and a warning, and
 * is tried again: a port that is taken is no reason to stop serving locks.
 */
void metrics_listener_configure(struct metrics_listener *listener);

/* Only once the workers have stopped, since a scrape may be with them. NULL is fine. */
void metrics_listener_free(struct metrics_listener *listener);

#endif
