/*
 * Who may have which permits. The caller has the bucket's latch.
 *
 * A grant pass walks the waiters in order with a floor, below which later requests may take
 * nothing. A waiter that can be granted is woken, and the floor rises past the permits that it will
 * take. One that cannot raises the floor to its limit. So permits are reserved without a store, and
 * every session takes its own: a stopped process never comes to hold one. A waiter that has been
 * silent for a claim_timeout is skipped until it runs again; see lock/late.h.
 */
#ifndef SHM_SEMAPHORE_GRANT_H
#define SHM_SEMAPHORE_GRANT_H

#include "shm/semaphore/list.h"

/* Wakes every waiter that can be granted. */
void semaphore_pass(struct semaphore *semaphore);

/*
 * Grants the caller's own request, whether it is queued or new, if that is its turn. If not,
 * *due_ns is when a waiter ahead may have to be skipped, or NO_DEADLINE.
 */
bool semaphore_try_grant(struct semaphore *semaphore, uint32_t index, int64_t *due_ns);

/* A short way to the same for a new request for one permit, if nobody waits. */
bool semaphore_take_one(struct semaphore *semaphore, uint32_t index);

/* Whether enough permits are free for a request, whoever else waits for them. */
bool semaphore_has_room(const struct semaphore *semaphore, uint32_t index);

/* Links a request at the end of the queue. */
void semaphore_enqueue(struct semaphore *semaphore, uint32_t index);

/* Makes a record in any state FREE, and wakes whom that allows. */
void semaphore_remove(struct semaphore *semaphore, uint32_t index);

#endif
