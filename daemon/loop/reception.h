/* Accepts connections on the event loop, reads each one's request, and passes it on. */
#ifndef DAEMON_LOOP_RECEPTION_H
#define DAEMON_LOOP_RECEPTION_H

#include "daemon/manager/manager.h"

#include <event2/event.h>

struct reception;

/* listener stays the caller's. NULL without memory. */
struct reception *reception_new(struct event_base *base, int listener, struct manager *manager,
                                struct workers *workers);

/* Closes the connections that have not yet spoken. NULL is fine. */
void reception_free(struct reception *reception);

#endif
