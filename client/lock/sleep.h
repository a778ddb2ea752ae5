/* How a session passes the time until its wait ends: it spins a little, then sleeps on its slot. */
#ifndef CLIENT_LOCK_SLEEP_H
#define CLIENT_LOCK_SLEEP_H

#include "client/core/session.h"

/* A waiter spins only if it is next in line, and for about what a sleep and a wake-up cost. */
enum {
    SPINS_WHEN_NEXT = 256
};

/* One wait. Start with all but deadline, due_ns and spins_left zero. */
struct sleeper {
    struct deadline *deadline;
    int64_t due_ns; /* when to go to the bucket unprompted, or NO_DEADLINE; see lock_claim */
    uint32_t wake;  /* slot.wake, as it was before the last check for a result */
    uint32_t spins_left;
    bool has_slept;
    bool is_reported; /* as a long wait */
    bool is_overdue;  /* the last sleep ended without a wake-up */
};

/* Call before each check for a result. Pairs with slot_wake, which comes after the result. */
static inline void sleeper_listen(struct sleeper *sleeper, const hf_session *s)
{
    sleeper->wake = ACQUIRE(s->agent.slot->wake);
}

/* LOCK_QUEUED, or why the wait must end: LOCK_LOST, LOCK_CANCELED or LOCK_TIMEOUT. */
enum lock_result sleeper_check(const hf_session *s, struct deadline *deadline);

/* Until when the next sleep may last. Tells the daemon what it needs to know before that. */
int64_t sleeper_alarm(struct sleeper *sleeper, hf_session *s);

/* Lets a moment pass, or sleeps until there may be a result. Returns as sleeper_check does. */
enum lock_result sleeper_pause(struct sleeper *sleeper, hf_session *s);

/* LOCK_GRANTED or LOCK_DEADLOCK if a request has been decided, else LOCK_QUEUED. */
static inline enum lock_result record_result(const struct record *record)
{
    /* Pairs with the CAS in grant_waiter and in wait_break. */
    uint8_t state = ACQUIRE(record->state);

    return state == RECORD_WAITING   ? LOCK_QUEUED
           : state == RECORD_GRANTED ? LOCK_GRANTED
                                     : LOCK_DEADLOCK;
}

/* Whether the session must go to its request's bucket, with sleeper_claim. */
static inline bool sleeper_must_claim(const struct sleeper *sleeper, const struct record *record)
{
    return GET(record->woken) || sleeper->is_overdue;
}

/* Takes the lock if it can be had by now. Waits for the latch for longest_ns at most. */
enum latch_result sleeper_claim(struct sleeper *sleeper, hf_session *s, const struct entry *entry,
                                int64_t longest_ns);

/* Waits for a request that lock_request has queued. Returns the result for request_end_wait. */
enum lock_result sleep_for_lock(hf_session *s, const struct entry *entry, struct deadline *deadline,
                                const struct blocker *blocker);

/* The sleeps of one request with a timeout of 0. Start with all zero. */
struct reaping_wait {
    uint64_t session; /* the dead one that it last waited for */
    unsigned sleeps;
};

/*
 * For a request with a timeout of 0 that was refused. If what is in its way has died, gives the
 * daemon a moment to reap it, and returns true: the request should be made again.
 */
bool sleep_for_reaping(hf_session *s, const struct blocker *blocker, struct reaping_wait *wait);

#endif
