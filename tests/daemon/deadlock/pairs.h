/* Cycles of two sessions of the test's own process, for tests that also reach into the table. */
#ifndef TESTS_DAEMON_DEADLOCK_PAIRS_H
#define TESTS_DAEMON_DEADLOCK_PAIRS_H

#include "shm/core/table.h"
#include "tests/support/daemon.h"

#include <holdfast.h>

/* The first holds id and waits for the next id, which the closer holds. */
struct ring_of_two {
    hf_session *first, *closer;
    uint64_t id;
};

void attach_table(struct table *table, const struct daemon *daemon);

struct ring_of_two open_cycle(uint64_t id);

/* Makes the closer wait for the first, and returns the closer. */
hf_session *close_cycle(struct ring_of_two ring);

/* Waits for the end of a session's asynchronous request. */
hf_status await_result(hf_session *s);

/* Once a later deadlock has been resolved, the detector has scanned every earlier wait. */
void await_a_scan(void);

#endif
