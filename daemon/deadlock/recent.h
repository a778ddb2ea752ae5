/* The deadlocks that this daemon has seen, of which it keeps the latest. Any thread may call. */
#ifndef DAEMON_DEADLOCK_RECENT_H
#define DAEMON_DEADLOCK_RECENT_H

#include "shm/core/key.h"

enum {
    DEADLOCK_LOG_SIZE = 64,
    DEADLOCK_STEPS_MAX = 32,
    DEADLOCK_NAME_BYTES = UPGRADE_NAME_BYTES,
};

struct deadlock_party {
    uint64_t session;
    int32_t pid;
    char label[LABEL_SIZE]; /* any bytes, then a NUL */
};

/*
 * The waiter asked for a key in mode wanted, and the holder had it in mode held. Or, if limit is
 * not 0, it asked for count permits below limit, and the holder had permit; the modes are then 0.
 */
struct deadlock_step {
    struct deadlock_party waiter, holder;
    struct deadlock_party nested; /* the descendant for which the holder waits; all zero if none */
    struct key key;
    uint32_t limit, count, permit;
    uint8_t wanted, held;
    uint16_t name_length; /* below key_name_length(key) if the name was cut */
    unsigned char name[DEADLOCK_NAME_BYTES];
};

/*
 * The victim is steps[0].waiter, and each step's holder, or else its nested session, is the next
 * one's waiter. Of a cycle with more than DEADLOCK_STEPS_MAX steps, the steps just before the last
 * are left out.
 */
struct deadlock {
    uint64_t number; /* from 1, since the daemon started */
    int64_t time_ms; /* wall clock */
    uint32_t length; /* the waiting requests in the cycle; it may be 1 */
    uint32_t step_count;
    struct deadlock_step steps[DEADLOCK_STEPS_MAX];
};

static inline void deadlock_set_length(struct deadlock *deadlock, uint32_t length)
{
    deadlock->length = length;
    deadlock->step_count = length < DEADLOCK_STEPS_MAX ? length : DEADLOCK_STEPS_MAX;
}

/* Which step of the whole cycle belongs at an index of steps. */
static inline uint32_t deadlock_place_of_step(const struct deadlock *deadlock, uint32_t index)
{
    return index + 1 < deadlock->step_count ? index : deadlock->length - 1;
}

/* Keeps a copy, after setting its number and time. */
void deadlock_log_add(struct deadlock *deadlock);

/* The number of the latest deadlock, or 0. */
uint64_t deadlock_log_latest(void);

/* Copies a deadlock. False unless it is among the latest DEADLOCK_LOG_SIZE. */
bool deadlock_log_read(uint64_t number, struct deadlock *out);

/* Counts the cycles that were resolved by reordering queues, with no victim. */
void deadlock_log_count_reordering(void);
uint64_t deadlock_log_reorderings(void);

#endif
