/*
 * Copying the semaphores of a bucket, for the daemon's listings and its deadlock detector.
 *
 * The grant rule, for whoever replays it on a copy: start with a floor of 0, and take the waiters
 * in order, leaving out those that are skipped. A waiter for which count permits are free from the
 * floor up to its limit gets the lowest of them. Any other waiter raises the floor to its limit.
 */
#ifndef SHM_SEMAPHORE_PEEK_H
#define SHM_SEMAPHORE_PEEK_H

#include "shm/core/annex.h"
#include "shm/lock/peek.h"
#include "shm/semaphore/record.h"

/* One permit that is held, or one request that waits. */
struct semaphore_member {
    uint32_t index; /* of its record; for a waiter, wait.record */
    uint32_t slot;  /* below table.slot_count */
    uint32_t since_s;
    uint32_t limit;  /* that the caller gave */
    uint32_t permit; /* of a holder */
    uint32_t count;  /* of a waiter: how many permits it wants. 0 for a holder */
    bool is_woken;   /* a waiter that has been told to come for its permits, or is skipped */
    bool is_skipped; /* a waiter that does not run: it still waits, but is in nobody's way */
};

/* Whether one member is in a waiter's way. Both must point into the same semaphore's members. */
static inline bool semaphore_member_blocks(const struct semaphore_member *other,
                                           const struct semaphore_member *waiter)
{
    return other->slot != waiter->slot &&
           (other->count == 0 ? other->permit < waiter->limit
                              : other < waiter && !other->is_skipped);
}

/* Its members are consecutive: the holders by rising permit, and then the waiters in order. */
struct semaphore_copy {
    struct key key;
    size_t name_offset; /* in semaphore_bucket.names; key_name_length gives the length */
    size_t first;       /* in semaphore_bucket.members */
    size_t holder_count, waiter_count;
};

/* Start with all zero, and reuse it. */
struct semaphore_bucket {
    struct semaphore_copy *semaphores;
    size_t count, capacity;
    struct semaphore_member *members;
    size_t member_count, member_capacity;
    unsigned char *names;
    size_t names_size, names_capacity;
};

/* bucket_peek for a bucket from table.bucket_count up to table_buckets_used. */
enum peek_result semaphore_peek(const struct agent *agent, uint32_t bucket,
                                struct semaphore_bucket *copy);
void semaphore_bucket_deinit(struct semaphore_bucket *copy);

static inline bool semaphore_bucket_is_empty(const struct table *table, uint32_t bucket)
{
    return (GET(*table_bucket(table, bucket)) & BUCKET_HEAD) == 0;
}

/* What one wait is for. */
struct semaphore_wanted {
    struct key key;
    uint32_t limit, count;
    bool is_woken; /* it has been told to come for its permits, or has been skipped */
    unsigned char name[NAME_MAX_BYTES];
};

/* Copies the request that waits with a record. False if it is no such request any more. */
bool semaphore_peek_request(const struct table *table, uint32_t index,
                            struct semaphore_wanted *out);

/* The same without the key. */
bool semaphore_peek_waiter(const struct table *table, uint32_t index, struct semaphore_member *out);

#endif
