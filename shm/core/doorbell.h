/* How sessions get the daemon's attention without its socket. One thread of the daemon listens. */
#ifndef SHM_CORE_DOORBELL_H
#define SHM_CORE_DOORBELL_H

#include "shm/core/table.h"

/* Wakes the listener if it sleeps. Call after raising header.waits. */
void doorbell_ring(const struct table *table);

/* Adds to header.notices, and rings. */
void doorbell_ask(const struct table *table, enum notice notice);

/* For the listener: takes the set of notices. */
uint32_t doorbell_take_notices(const struct table *table);

/*
 * For the listener: sleeps until the deadline, a ring or doorbell_interrupt, unless there is a
 * notice, header.waits is not seen_waits, or *stop is set. It may return early.
 */
void doorbell_sleep(const struct table *table, uint64_t seen_waits, const atomic_bool *stop,
                    int64_t deadline_ns);

/* Ends doorbell_sleep. Call after setting its stop flag. */
void doorbell_interrupt(const struct table *table);

#endif
