/*
 * Semaphores in the table. One has no object of its own: it is two lists of records in a bucket of
 * the annex, chained as the lists of locks are.
 *
 *   MODE_PERMIT    a record for each permit that is held, by rising number
 *   MODE_REQUEST   a record for each request that waits, in the order of arrival
 *
 * The records come from their sessions' pools. chain and next are the truth, and each link and
 * unlink commits with one store to them. A session that is killed may leave one record that is in
 * use but not linked, which semaphore_list_has can tell.
 */
#ifndef SHM_SEMAPHORE_RECORD_H
#define SHM_SEMAPHORE_RECORD_H

#include "common/mode.h"
#include "shm/core/key.h"
#include "shm/lock/latch.h"

enum {
    MODE_PERMIT = 9,
    MODE_REQUEST = 10,
    PERMIT_BITS = 16,
    PERMIT_LIMIT = 1 << PERMIT_BITS,
};

/* What the bytes of a struct record mean in those two modes. Like layout.h, this is an ABI. */
struct __attribute__((may_alias)) semaphore_record {
    _Alignas(64) _Atomic uint64_t key_lo;
    _Atomic uint64_t key_hi;
    union {
        _Atomic uint32_t children[2]; /* permit: derived; see gap.h */
        _Atomic uint32_t count;       /* request: how many permits it wants */
    };
    _Atomic uint32_t name;
    _Atomic uint32_t chain;
    _Atomic uint32_t next;
    _Atomic uint32_t prev; /* derived; the first record names the last */
    /* Derived, in a list's first record: the root of the gaps, or a bound on waiters' limits. */
    _Atomic uint32_t summary;
    _Atomic uint32_t since_s;
    _Atomic uint16_t slot;
    _Atomic uint16_t permit;
    _Atomic uint8_t state; /* FREE, GRANTED, WAITING or CANCELED */
    _Atomic uint8_t mode;
    uint8_t of_locks[2];
    _Atomic uint16_t last_allowed; /* the caller's limit, less 1 */
    _Atomic uint8_t woken;         /* request: enum wake_state */
    uint8_t spare;
    /* While a request is made: the record for its next permit. The reaper follows these. */
    _Atomic uint32_t sibling;
};

#define IS_IN_PLACE_OF(field, of_lock) \
    (offsetof(struct semaphore_record, field) == offsetof(struct record, of_lock))

_Static_assert(sizeof(struct semaphore_record) == sizeof(struct record) &&
                   IS_IN_PLACE_OF(name, name) && IS_IN_PLACE_OF(chain, chain) &&
                   IS_IN_PLACE_OF(next, next) && IS_IN_PLACE_OF(prev, prev) &&
                   IS_IN_PLACE_OF(summary, first_waiter) && IS_IN_PLACE_OF(since_s, since_s) &&
                   IS_IN_PLACE_OF(slot, slot) && IS_IN_PLACE_OF(state, state) &&
                   IS_IN_PLACE_OF(mode, mode) && IS_IN_PLACE_OF(of_locks, open) &&
                   IS_IN_PLACE_OF(woken, woken),
               "the latch, the pool and the sleeper read these fields as those of a lock");

static inline struct semaphore_record *semaphore_record(const struct record *record)
{
    return (struct semaphore_record *)record;
}

static inline bool record_is_of_semaphore(const struct record *record)
{
    return GET(record->mode) >= MODE_PERMIT;
}

static inline uint32_t semaphore_record_limit(const struct semaphore_record *record)
{
    return GET(record->last_allowed) + 1U;
}

static inline uint32_t semaphore_bucket_of(const struct table *table, struct key key)
{
    return table->bucket_count + (key_place(table, key) & (table->semaphore_bucket_count - 1));
}

/* The bucket of a filled record of either kind. */
static inline uint32_t record_bucket(const struct table *table, const struct record *record)
{
    return record_is_of_semaphore(record) ? semaphore_bucket_of(table, record_key(record))
                                          : key_bucket(table, record_key(record));
}

#endif
