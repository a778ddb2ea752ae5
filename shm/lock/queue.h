/*
 * The lists of one key, in a bucket whose latch the caller has. A link or an unlink commits with
 * one store, after which only derived fields change; bucket_repair can recompute those.
 */
#ifndef SHM_LOCK_QUEUE_H
#define SHM_LOCK_QUEUE_H

#include "shm/lock/conflict.h"
#include "shm/lock/latch.h"

struct queue {
    struct latch *latch;
    const struct table *ties;      /* see conflict_ties */
    uint32_t first[MODE_LAST + 1]; /* of each mode's list */
    unsigned modes;                /* the set that have a list, but for MODE_MARK */
};

/* Finds the lists of the key of a record, which need not be linked. */
void queue_of_record(struct queue *queue, struct latch *latch, const struct record *record);

/* The same for a key and, if it is a name, its bytes. */
void queue_of_key(struct queue *queue, struct latch *latch, struct key key, const void *name);

static inline struct record *queue_record(const struct queue *queue, uint32_t index)
{
    return latch_record(queue->latch, index);
}

/* A record's mode, safe to use as an index. */
static inline unsigned record_mode(struct latch *latch, const struct record *record)
{
    unsigned mode = GET(record->mode);

    return mode <= MODE_LAST ? mode : GET(latch_fail(latch, RETIRED_BAD_INDEX)->mode);
}

static inline uint32_t queue_first_waiter(const struct queue *queue, unsigned mode)
{
    return queue->first[mode] ? GET(queue_record(queue, queue->first[mode])->first_waiter) : 0;
}

/* Visits waiters in the order of their tickets. Clear a mode's bit to skip the rest of its list. */
struct queue_walk {
    uint32_t cursors[MODE_LAST + 1];
    unsigned modes;
};

void queue_walk_start(struct queue_walk *walk, const struct queue *queue, unsigned modes);

/* The next waiter, which the caller may grant or remove; 0 at the end. */
uint32_t queue_walk_next(struct queue_walk *walk, const struct queue *queue);

/* The earliest waiter for any of a set of modes, passed or not, or 0. */
uint32_t queue_oldest_waiter(const struct queue *queue, unsigned modes);

/* Links a filled record as the last holder of its list. */
void queue_add_holder(struct queue *queue, uint32_t index);

/* Links a filled record as a waiter, just ahead of another or, for 0, behind all. */
void queue_add_waiter(struct queue *queue, uint32_t index, uint32_t ahead_of);

/* Moves a waiter just ahead of an earlier one. */
void queue_move_waiter(struct queue *queue, uint32_t index, uint32_t ahead_of);

/* Links a waiter where its ticket puts it. */
void queue_link_by_ticket(struct queue *queue, uint32_t index);

/* Unlinks a record and makes it FREE. Its session may reuse it at once. */
void queue_remove(struct queue *queue, uint32_t index);

#endif
