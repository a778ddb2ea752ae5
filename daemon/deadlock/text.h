/* Puts the detector's findings into words, with users' bytes escaped. */
#ifndef DAEMON_DEADLOCK_TEXT_H
#define DAEMON_DEADLOCK_TEXT_H

#include "common/text.h"
#include "daemon/base/log.h"
#include "daemon/deadlock/recent.h"
#include "shm/lock/peek.h"
#include "shm/lock/wait.h"
#include "shm/semaphore/peek.h"

enum {
    PARTY_TEXT_SIZE = TEXT_ESCAPED_SIZE(LABEL_SIZE) + 64,
    STEP_KEY_TEXT_SIZE = TEXT_ESCAPED_SIZE(DEADLOCK_NAME_BYTES) + 32,
    STEP_WANT_TEXT_SIZE = STEP_KEY_TEXT_SIZE + 64,
};

/* Who has a slot, as the table says. All zero if nobody has. */
struct deadlock_party party_in_slot(const struct table *table, uint32_t slot);

/* Copies the bucket of a wait, and finds its request there. NULL if that no longer waits. */
const struct record_copy *request_in_bucket(const struct agent *agent, const struct wait *wait,
                                            struct bucket_copy *copy);

/* Finds the request of a wait in a copy of its bucket, and returns its semaphore, or else NULL. */
const struct semaphore_copy *request_in_semaphores(const struct semaphore_bucket *copy,
                                                   const struct wait *wait,
                                                   const struct semaphore_member **request);

/*
 * Makes a step with the waiter and the request of a wait for a lock or a semaphore, and no holder.
 * It is right only if the wait still continues afterwards.
 */
void step_of_wait(struct deadlock_step *step, const struct table *table, const struct wait *wait);

/* 'session 7 (pid 812, "importer")'. Returns out. */
char *party_text(const struct deadlock_party *party, char out[PARTY_TEXT_SIZE]);

/* 'name "orders"' or 'relation 1/42'. Returns out. */
char *step_key_text(const struct deadlock_step *step, char out[STEP_KEY_TEXT_SIZE]);

/* 'share on relation 1/42', or '2 of the 4 permits of name "gpu"'. Returns out. */
char *step_want_text(const struct deadlock_step *step, char out[STEP_WANT_TEXT_SIZE]);

/* Spells out a cycle on one line, leaving out the middle if it does not fit. */
void deadlock_text(const struct deadlock *deadlock, char out[REPORT_SIZE]);

/* Logs a text with the journal fields of a step's request. */
void step_log(struct log_limit *limit, const char *event, const struct deadlock_step *step,
              const char *text);

/* Adds a deadlock to the recent ones, and to the log. */
void deadlock_announce(struct deadlock *deadlock);

#endif
