/* Runs work where any system call kills it, and any allocation is noticed. */
#ifndef TESTS_CLIENT_POOL_WATCH_H
#define TESTS_CLIENT_POOL_WATCH_H

#include "tests/support/harness.h"

/*
 * Warms a new session up in a child, and repeats the work there under watch. Returns the child's
 * exit status, which is 0 if all went well. The daemon is stopped meanwhile: on a loaded machine
 * the child may pause for so long that its warm chunks would be trimmed.
 */
int watch_steady_work(void (*work)(hf_session *s), int rounds, const struct daemon *daemon);

#endif
