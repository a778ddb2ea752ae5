/* Reads the configuration again. The event loop waits for neither the file nor the names in it. */
#ifndef DAEMON_LOOP_RELOAD_H
#define DAEMON_LOOP_RELOAD_H

#include "daemon/config/config.h"
#include "daemon/jobs/job.h"

#include <event2/event.h>

struct reload;

/* published is called on the event loop once new settings are in force. NULL without memory. */
struct reload *reload_new(struct event_base *base, struct workers *workers,
                          const struct config_source *source, void (*published)(void *arg),
                          void *arg);

/* Stop the workers first. NULL is fine. */
void reload_free(struct reload *reload);

/* Begins a reload, or queues one behind the current one. A bad file changes nothing. */
void reload_request(struct reload *reload);

#endif
