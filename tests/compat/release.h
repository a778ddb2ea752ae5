/* The build of release 0.1 that tests/compat/run has made. */
#ifndef TESTS_COMPAT_RELEASE_H
#define TESTS_COMPAT_RELEASE_H

#include "tests/support/daemon.h"

/* A path in it. It was built in its source tree. */
const char *release_path(const char *name);

/* As daemon_launch, with the release's holdfastd and with this build's. */
void daemon_launch_release(struct daemon *daemon);
void daemon_launch_current(struct daemon *daemon);

#endif
