/* Abandoned keys. A mark is a record in MODE_MARK, which conflicts with nothing. */
#ifndef SHM_LOCK_MARK_H
#define SHM_LOCK_MARK_H

#include "shm/lock/queue.h"

enum mark_result {
    MARK_ABSENT,
    MARK_PRESENT,
    MARK_LATCHED, /* the deadline passed before the bucket's latch was free */
};

/* Each says what it found. name has the bytes of a KEY_NAME, and is otherwise NULL. */
enum mark_result mark_test(const struct agent *agent, struct key key, const void *name,
                           int64_t deadline_ns);
enum mark_result mark_clear(const struct agent *agent, struct key key, const void *name,
                            int64_t deadline_ns);

/* Links the agent's own filled record as a mark, if the key has none. */
enum mark_result mark_set(const struct agent *agent, uint32_t index, int64_t deadline_ns);

/* Links a filled record as a mark, in a bucket that the caller has latched. */
void mark_link(struct queue *queue, uint32_t index);

/* Whether a slot's session holds a key in a mode with HF_ROBUST. The caller has the latch. */
bool mark_has_robust_hold(const struct queue *queue, unsigned mode, uint32_t slot);

/*
 * Whether an ancestor of the agent's session has abandoned the key of one of its records. A dead
 * session's key gets its mark from the reaper, and a descendant does not wait for that.
 */
bool mark_is_left_by_ancestor(const struct agent *agent, uint32_t index);

#endif
