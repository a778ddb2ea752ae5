/*
 * What the sessions of one process share: each table's mapping, and the defence against fork. A
 * child that kept a session's liveness descriptor would keep its locks alive, so descriptors are
 * made and closed under a lock that fork also takes, and a child closes them all.
 */
#ifndef CLIENT_CORE_PROCESS_H
#define CLIENT_CORE_PROCESS_H

#include "client/core/session.h"

/* The thread cannot be canceled while it has the lock. Both keep errno. */
void process_lock(void);
void process_unlock(void);

/*
 * Until process_unlock, no new descriptor gets the number 0, 1 or 2. A program that has closed one
 * of those may still print to it, or replace it with dup2. 0 or a negative errno.
 */
int process_reserve_standard_fds_locked(void);

/*
 * Opens a descriptor above 2 and notes it in *out, unseen by any fork in between. open_fd returns a
 * close-on-exec descriptor or a negative errno. 0 or a negative errno.
 */
int process_open(struct descriptor *out, int (*open_fd)(void));

/* The same, for a descriptor that stays open until process_close_locked or a fork. */
int process_open_locked(struct owned_fd *out, int (*open_fd)(void));
void process_close_locked(struct owned_fd *owned);

/* Sets up the defence against fork, unless that has been done. 0 or a negative errno. */
int process_init(void);

/* After process_init, a number that none of the process's ancestors had. Before it, 0. */
uint64_t process_epoch_locked(void);

/* Registers a session that has no descriptors yet. 0 or a negative errno. */
int process_add(hf_session *s);

/* Closes a session's descriptors, unmaps what it mapped, and forgets it. */
void process_remove(hf_session *s);

/* Sets s->table, for a session in that slot. Returns as table_attach_closed does. */
int process_map_table_locked(hf_session *s, int fd, uint32_t slot);

/* Adds the id windows to s->table. 0 or a negative errno. */
int process_map_windows(hf_session *s);

/* Sets s->liveness, from s->liveness_file. 0 or a negative errno. */
int process_map_liveness_locked(hf_session *s);

#endif
