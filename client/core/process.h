/*
 * The library's defence against fork. A child that kept a liveness descriptor would keep its
 * parent's locks alive, so descriptors are made and closed under a lock that fork also takes, and a
 * child closes them all. The same lock guards whatever else the process's sessions share.
 */
#ifndef CLIENT_CORE_PROCESS_H
#define CLIENT_CORE_PROCESS_H

#include "client/core/owned_fd.h"

#include <stdatomic.h>

/* Call before making anything that a fork child must not use. 0 or a negative errno. */
int process_init(void);

/*
 * After process_init, a number that none of the process's ancestors had. It is at the same address
 * for good, and reads 0 in a fork child until that calls process_init.
 */
const _Atomic uint64_t *process_epoch_word(void);
uint64_t process_epoch_locked(void);

/* The thread cannot be canceled while it has the lock. Both keep errno. */
void process_lock(void);
void process_unlock(void);

/*
 * Until process_unlock, no new descriptor gets the number 0, 1 or 2. A program that has closed one
 * of those may still print to it, or replace it with dup2. 0 or a negative errno.
 */
int process_reserve_standard_fds_locked(void);

/*
 * Opens a descriptor above 2, which stays open until process_close_locked or a fork. open_fd
 * returns a close-on-exec descriptor or a negative errno. 0 or a negative errno.
 */
int process_open_locked(struct owned_fd *out, int (*open_fd)(void));

/* The same for a descriptor that has arrived since the lock was taken. */
void process_own_locked(struct owned_fd *out, int fd);

/* Closes it if it is open, unless the program has put something else at its number. */
void process_close_locked(struct owned_fd *owned);

/* Closes to, and puts from in its place. */
void process_move_locked(struct owned_fd *to, struct owned_fd *from);

#endif
