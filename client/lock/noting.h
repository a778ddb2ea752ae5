/* Tells the daemon of the session's waits. See shm/lock/wait_note.h. */
#ifndef CLIENT_LOCK_NOTING_H
#define CLIENT_LOCK_NOTING_H

#include "client/core/session.h"

/* Call once a wait has begun, with the slot of the session in its way, or 0. */
void noting_begin(hf_session *s, uint32_t blocker_slot);

/* Call whenever the waiter is about to sleep again. */
void noting_continue(hf_session *s, int64_t now_ns);

/* Call before claiming a lock: maps the ring, so that the note does not do so under the lock. */
void noting_prepare(hf_session *s, int64_t now_ns);

/* Ends the wait, in place of wait_end. */
void noting_end_wait(hf_session *s, enum lock_result result);

#endif
