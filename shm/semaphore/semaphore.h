/*
 * What a session does with its own records of a semaphore: ask, wait, give up, release and move.
 * Each call is like its namesake in lock/lock.h or lock/move.h, and takes the bucket's latch. The
 * annex must be open.
 */
#ifndef SHM_SEMAPHORE_SEMAPHORE_H
#define SHM_SEMAPHORE_SEMAPHORE_H

#include "shm/lock/lock.h"
#include "shm/semaphore/record.h"

struct semaphore_request {
    /* FREE, and filled with its count. Its siblings, one for each further permit, are too. */
    uint32_t record;
    uint32_t bucket;
    bool may_wait;
    bool holds_locks; /* or permits, of any key */
};

/* After LOCK_GRANTED each of the records has its permit. */
enum lock_result semaphore_request(const struct agent *agent,
                                   const struct semaphore_request *request,
                                   struct deadline *deadline, struct blocker *blocker);

/* Grants a request for one permit if nobody waits and the latch is free. False leaves it as it was.
 */
bool semaphore_request_quickly(const struct agent *agent, uint32_t bucket, uint32_t index);

/* For a waiter that has been woken or skipped, or has slept long: takes its permits if it may. */
enum latch_result semaphore_claim(const struct agent *agent, uint32_t index,
                                  struct deadline *deadline, int64_t *due_ns);

/* Gives up a wait: LOCK_CANCELED, unless LOCK_GRANTED or LOCK_DEADLOCK came first. */
enum lock_result semaphore_withdraw(const struct agent *agent, uint32_t index,
                                    struct blocker *blocker);

/* Unlinks a record in any state. If the latch is stuck, its owner is left to do so. */
void semaphore_release(const struct agent *agent, uint32_t index);

/* Frees a record that was left to someone who died while taking it out. Never waits. */
void semaphore_tidy(const struct agent *agent, uint32_t index);

/* semaphore_release in a bucket that the caller has latched. */
void semaphore_release_locked(struct latch *latch, uint32_t index);

/* Moves a permit to a FREE record. True if the old one is FREE afterwards. */
bool semaphore_move_record(const struct agent *agent, uint32_t from, uint32_t to);

bool semaphore_move_name(const struct agent *agent, uint32_t index, uint32_t first_moved,
                         uint32_t *cells);

#endif
