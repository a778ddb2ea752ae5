/*
 * What a session does with its own records: ask, wait, give up and release. The inline calls are
 * the uncontended paths, of one CAS each. The others take the bucket's latch.
 */
#ifndef SHM_LOCK_LOCK_H
#define SHM_LOCK_LOCK_H

#include "common/mode.h"
#include "shm/core/key.h"
#include "shm/core/slot.h"
#include "shm/lock/latch.h"

#include <time.h>

/* Notes when a hold or a wait began, which is only for people to read. */
static inline void record_stamp(struct record *record)
{
    SET(record->since_s, (uint32_t)time(NULL));
}

/* Fills a FREE record, but for its name. */
static inline void record_fill(struct record *record, struct key key, unsigned mode)
{
    SET(record->key_lo, key.lo);
    SET(record->key_hi, key.hi);
    SET(record->mode, (uint8_t)mode);
}

/*
 * Takes a lock with a filled record if the bucket is empty. state is RECORD_GRANTED or RECORD_FAST.
 * A record that is not FREE and not linked can lie only in the bucket that its slot has noted.
 */
static inline bool lock_take_solo(const struct agent *agent, _Atomic uint64_t *word,
                                  uint32_t bucket, struct record *record, uint32_t index,
                                  enum record_state state)
{
    uint64_t seen = GET(*word);

    if (seen & (BUCKET_VERSION_ONE - 1))
        return false;
    agent_note_bucket(agent, bucket);
    SET(record->open, state == RECORD_FAST);
    RELEASE(record->state, (uint8_t)state); /* after the key, for the reaper */
    /* Releases the record to whoever latches, and acquires from the last to release or unlatch. */
    if (atomic_compare_exchange_strong_explicit(word, &seen,
                                                seen + BUCKET_VERSION_ONE + BUCKET_SOLO +
                                                    ((uint64_t)index << BUCKET_HEAD_SHIFT),
                                                memory_order_acq_rel, memory_order_relaxed))
        return true;
    SET(record->state, RECORD_FREE);
    return false;
}

/*
 * Unlinks a held or cached record if it is alone in its bucket. The bucket's word alone says that,
 * so the CAS is right even if the word has changed and changed back.
 */
static inline bool lock_release_solo(const struct agent *agent, _Atomic uint64_t *word,
                                     uint32_t bucket, struct record *record, uint32_t index)
{
    uint64_t solo = BUCKET_SOLO + ((uint64_t)index << BUCKET_HEAD_SHIFT);
    uint64_t seen = GET(*word);

    if ((seen & (BUCKET_VERSION_ONE - 1)) != solo)
        return false;
    agent_note_bucket(agent, bucket);
    /* Releases to the next taker, and acquires the record's links from latch_release. */
    if (!atomic_compare_exchange_strong_explicit(word, &seen, seen - solo + BUCKET_VERSION_ONE,
                                                 memory_order_acq_rel, memory_order_relaxed))
        return false;
    /* Whoever sees the record reused sees the new version. Pairs with peek.c's fence. */
    atomic_thread_fence(memory_order_release);
    SET(record->state, RECORD_FREE);
    return true;
}

/* Releases a FAST hold and leaves its record linked. False if the list has been closed. */
static inline bool lock_leave_cached(struct record *record)
{
    uint8_t fast = RECORD_FAST;

    /* Pairs with the CAS in close_list. */
    return atomic_compare_exchange_strong_explicit(&record->state, &fast, RECORD_CACHED,
                                                   memory_order_release, memory_order_relaxed);
}

/* Takes a cached lock again. False if a conflicting request has come since. */
static inline bool lock_retake(struct record *record)
{
    uint8_t cached = RECORD_CACHED;

    /* Keeps the guarded work after this, and so before the next lock_leave_cached or release. */
    return atomic_compare_exchange_strong_explicit(&record->state, &cached, RECORD_FAST,
                                                   memory_order_acquire, memory_order_relaxed);
}

/* Whether nothing leads to a record any more. Pairs with record_reset. */
static inline bool record_is_free(const struct record *record)
{
    return ACQUIRE(record->state) == RECORD_FREE;
}

enum caching {
    CACHE_NEVER,
    CACHE_IF_SHARED, /* if another session has the same mode, or has cached it */
    CACHE_ALWAYS,
};

struct lock_request {
    uint32_t record; /* filled, and FREE */
    uint32_t bucket;
    unsigned held; /* the set of modes that the session has on the key */
    enum caching caching;
    bool may_wait;
    bool may_spin;    /* LOCK_SOON is a welcome result */
    bool holds_locks; /* on any key */
    bool eager;       /* see record.eager */
};

enum {
    WAITERS_COUNTED = 100
};

/* The first in a request's way: a holder if there is one, else a waiter. Clear it before use. */
struct blocker {
    struct identity who; /* session is 0 if none is known */
    int64_t due_ns;      /* for LOCK_QUEUED: as lock_claim gives it */
    uint32_t slot;       /* of who; also set, without who, for LOCK_QUEUED */
    uint32_t since_s;
    /* Counted up to WAITERS_COUNTED by lock_withdraw, and only up to 1 by lock_request. */
    uint32_t waiters_ahead;
    uint8_t mode;
    uint8_t held; /* for LOCK_DEADLOCK */
    bool waits;
};

static inline void blocker_clear(struct blocker *blocker)
{
    blocker->who.session = 0;
    blocker->slot = 0;
    blocker->waiters_ahead = 0;
}

enum lock_result {
    LOCK_GRANTED,
    LOCK_FAST, /* granted, and lock_leave_cached may release it */
    LOCK_QUEUED,
    LOCK_SOON, /* not queued: once its holder, which is running, has released, it can overtake */
    LOCK_BUSY,
    LOCK_DEADLOCK,
    LOCK_TIMEOUT,
    LOCK_CANCELED,
    LOCK_LOST,
};

/*
 * Asks for a lock. The deadline is only for the latch. After LOCK_QUEUED the wait has begun, and
 * the record becomes GRANTED or, for a deadlock's victim, CANCELED and then FREE.
 */
enum lock_result lock_request(const struct agent *agent, const struct lock_request *request,
                              struct deadline *deadline, struct blocker *blocker);

/*
 * For a waiter that has been woken or skipped, or has slept long: takes the lock if nothing blocks
 * it, and runs a grant pass. *due_ns is when to call again, to skip a late waiter or to poll
 * (see ancestor.h), or NO_DEADLINE.
 */
enum latch_result lock_claim(const struct agent *agent, uint32_t index, struct deadline *deadline,
                             int64_t *due_ns);

/* Gives up a wait: LOCK_CANCELED, unless LOCK_GRANTED or LOCK_DEADLOCK came first. */
enum lock_result lock_withdraw(const struct agent *agent, uint32_t index, struct blocker *blocker);

/*
 * Unlinks a record in any state, and grants what that allows. If the latch is stuck, its owner is
 * left to do so, and the record is not FREE until then. Nobody else can get in sooner, so to all
 * others the lock is released either way.
 */
void lock_release(const struct agent *agent, uint32_t index);

/* Frees a record that was left to someone who died while taking it out. Never waits. */
void lock_tidy(const struct agent *agent, uint32_t index);

/* lock_release in a bucket that the caller has latched. */
void lock_release_locked(struct latch *latch, uint32_t index);

#endif
