/* What a test shares with famine.c, which it preloads into the daemon to make allocations fail. */
#ifndef TESTS_DAEMON_FAMINE_H
#define TESTS_DAEMON_FAMINE_H

#include <stdatomic.h>

/* Names a file that holds a struct famine. */
#define FAMINE_VARIABLE "TEST_FAMINE"

struct famine {
    atomic_long countdown; /* the allocation that takes this from 1 to 0 fails */
    atomic_long failures;
};

#endif
