/*
 * The doorbell's only listener: one thread for each table in service. It tells the deadlock
 * detector of new waits and lends it the thread, and handles the notices that sessions post.
 */
#ifndef DAEMON_DOORBELL_LISTENER_H
#define DAEMON_DOORBELL_LISTENER_H

#include "shm/core/table.h"

struct listener;

/*
 * Starts the thread, with an agent of its own that outlasts it. It handles NOTICE_UPGRADE_NOTE,
 * NOTICE_LONG_WAIT, NOTICE_SLOW_LATCH and NOTICE_WAIT_NOTES itself. It gives any other set of
 * notices to hand_over, which never waits; and NOTICE_RETIRED whenever it finds the table retired.
 * 0 or a negative errno.
 */
int listener_start(struct listener **out, const struct agent *agent,
                   void (*hand_over)(uint32_t notices, void *arg), void *arg);

/* Ends and frees it, promptly even if the table is damaged. NULL is fine. */
void listener_stop(struct listener *listener);

#endif
