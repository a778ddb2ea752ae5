/* Reading semaphores for reports. Their buckets are numbered on from those of the locks. */
#ifndef DAEMON_REPORT_SEMAPHORES_H
#define DAEMON_REPORT_SEMAPHORES_H

#include "daemon/report/handler.h"
#include "shm/semaphore/peek.h"

/* Copies a bucket. False if it has nothing, or without memory, which fails the query. */
bool semaphores_read(struct query *query, uint32_t bucket, struct semaphore_bucket *copy);

/* The bytes of a semaphore's name, or NULL for another kind of key. */
const void *semaphore_copy_name(const struct semaphore_bucket *copy,
                                const struct semaphore_copy *semaphore);

struct semaphore_totals {
    uint64_t semaphores; /* that have a holder or a waiter */
    uint64_t permits, waiters;
    uint64_t holders; /* sessions that hold any permit */
};

/* Counts over the whole table. held is zeroed, and gets the permits of each slot. */
void semaphores_count(struct query *query, struct semaphore_totals *out, uint32_t *held);

#endif
