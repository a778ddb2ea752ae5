/* Deadlines, as in common/clock.h, and an alarm for the calls that take no timeout. */
#ifndef CLI_RUN_DEADLINE_H
#define CLI_RUN_DEADLINE_H

#include "common/clock.h"

/* Both take HF_FOREVER to NO_DEADLINE and back. What is left is rounded up, and not negative. */
int64_t deadline_after(int64_t timeout_ms);
int64_t deadline_left_ms(int64_t deadline_ns);

/*
 * Calls a signal handler at the deadline, and again every few milliseconds, so that a system call
 * that begins just too late is interrupted too. There is one alarm. Exits if it cannot be set.
 */
void alarm_start(int64_t deadline_ns, void (*handler)(int number));

/* Leaves the signal's action and mask as they were, since the command inherits them. */
void alarm_stop(void);

#endif
