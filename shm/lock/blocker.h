/*
 * Finds who is in a request's way, by the rule of conflict.h, without visiting every record. The
 * caller has the bucket's latch, and has closed the lists that conflict with the request. A record
 * that is found may be CANCELED: it stays in the way until it is unlinked.
 */
#ifndef SHM_LOCK_BLOCKER_H
#define SHM_LOCK_BLOCKER_H

#include "shm/lock/conflict.h"
#include "shm/lock/queue.h"

/* A hold that blocks a slot's request for a mode, or 0. Its time does not grow with the queue. */
uint32_t blocker_holder(const struct queue *queue, unsigned mode, uint32_t slot);

/* The earliest waiter for any of a set of modes that has not been skipped, or 0. */
uint32_t blocker_oldest_waiter(const struct queue *queue, unsigned modes);

/* The earliest waiter that blocks a request for a mode with that ticket, or 0. */
uint32_t blocker_waiter(const struct queue *queue, unsigned mode, uint64_t ticket);

/* The first in a request's way: a holder if there is one, else a waiter, else 0. */
uint32_t blocker_first(const struct queue *queue, struct contender request);

static inline struct contender record_contender(struct latch *latch, const struct record *record)
{
    return (struct contender){.ticket = GET(record->ticket),
                              .ties = conflict_ties(latch->table, record_key(record)),
                              .slot = GET(record->slot),
                              .mode = (uint8_t)record_mode(latch, record),
                              .state = GET(record->state),
                              .is_skipped = record_is_skipped(record)};
}

#endif
