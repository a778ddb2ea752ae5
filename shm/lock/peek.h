/*
 * Reading a bucket without its latch, for the daemon's listings and deadlock detector. A record
 * that was unlinked meanwhile may lie in memory that has been given back, and reading that raises
 * SIGBUS if the file system is full. So these calls tell the daemon's handler, through
 * peek_recover, when they can start over.
 */
#ifndef SHM_LOCK_PEEK_H
#define SHM_LOCK_PEEK_H

#include "shm/core/key.h"
#include "shm/lock/conflict.h"

struct record_copy {
    struct key key;
    uint64_t ticket;
    const struct table *ties; /* as in struct contender */
    uint32_t index;
    uint32_t group;       /* the same for the records of one key, with names compared in full */
    uint32_t name_offset; /* in bucket_copy.names */
    uint32_t since_s;
    uint32_t term; /* of a hold of a cluster key; 0 until its session has come to check it */
    uint32_t slot; /* below table.slot_count */
    uint8_t state; /* GRANTED, FAST, CACHED or WAITING */
    uint8_t mode;  /* at most MODE_LAST; MODE_MARK for an abandoned key */
    bool robust;
    bool woken;
    bool is_skipped; /* of a waiter; see WAKE_SKIPPED */
};

static inline struct contender record_copy_contender(const struct record_copy *record)
{
    return (struct contender){.ticket = record->ticket,
                              .ties = record->ties,
                              .slot = record->slot,
                              .mode = record->mode,
                              .state = record->state,
                              .is_skipped = record->is_skipped};
}

/* List by list, each with its holders and then its waiters. Start with all zero, and reuse it. */
struct bucket_copy {
    struct record_copy *records;
    size_t count, capacity;
    unsigned char *names;
    size_t names_size, names_capacity;
};

enum peek_result {
    PEEK_EXACT,     /* the bucket as it was at one instant */
    PEEK_BLURRED,   /* its latch is stuck: each record was there, but some may be missing */
    PEEK_NO_MEMORY, /* the copy is empty */
};

/* Copies a bucket. If it keeps changing, this briefly takes the latch. Damage retires the table. */
enum peek_result bucket_peek(const struct agent *agent, uint32_t bucket, struct bucket_copy *copy);
void bucket_copy_deinit(struct bucket_copy *copy);

/* Copies one record, but for group and name_offset. False if it is not there, or not linked. */
bool record_peek(const struct table *table, uint32_t index, struct record_copy *out);

/*
 * Copies as much of a copied record's name as fits, and returns how much that is, or 0 if it cannot
 * be read. The bytes are right only if the record has stayed in use since it was copied.
 */
size_t record_peek_name(const struct table *table, const struct record_copy *record, void *out,
                        size_t size);

/* Runs another reader in the same way. False if it was cut short. It may take no latch. */
bool peek_guard(void (*read)(void *argument), void *argument);

/* For a SIGBUS handler with SA_NODEFER. Does not return if this thread is in one of the above. */
void peek_recover(void);

#endif
