/*
 * Whether a session that is in the way has died, and is about to be reaped. The liveness file has
 * the sure answer, but the kernel walks all its locks to give it. So the session's process id is
 * tried first, where it means something to the caller: while that process exists, nobody can have
 * been told of its end by wait(2).
 */
#ifndef SHM_CORE_DEATH_H
#define SHM_CORE_DEATH_H

#include "shm/core/slot.h"

/* For a new session, before it sets slot.new_library: says in which PID namespace it runs. */
void death_publish_pid(const struct agent *agent);

/*
 * Whether the session in a slot has ended, and a running daemon will take it out of the way. With
 * is_holder, a session that hf_keep_fd keeps does not count. Keeps errno.
 */
bool death_awaits_reaping(const struct agent *agent, uint32_t slot, const struct identity *who,
                          bool is_holder);

/* Makes that false for the session from now on, so that nobody else waits for it in vain. */
void death_note_overdue(const struct table *table, uint32_t slot, uint64_t session);

#endif
