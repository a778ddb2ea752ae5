#include "shm/lock/queue.h"

#include "shm/core/chunk.h"

#include <string.h>

/* A queue's first ticket, with room on both sides for longer than any machine lasts. */
#define MIDDLE_TICKET (UINT64_C(1) << 63)

static void set_first(struct queue *queue, unsigned mode, uint32_t index)
{
    queue->first[mode] = index;
    queue->modes = index ? queue->modes | mode_bit(mode) : queue->modes & ~mode_bit(mode);
}

/* A name is given by its bytes or, if name is NULL, by its first cell. */
static void load(struct queue *queue, struct latch *latch, struct key key, const void *name,
                 uint32_t cell)
{
    size_t length = key_name_length(key);

    *queue = (struct queue){.latch = latch, .ties = conflict_ties(latch->table, key)};
    for (uint32_t index = latch->head; index != 0;) {
        const struct record *first = latch_record(latch, index);

        if (GET(first->key_lo) == key.lo && GET(first->key_hi) == key.hi &&
            (length == 0 ||
             (name ? name_equals(latch->table, GET(first->name), name, length)
                   : name_cells_equal(latch->table, GET(first->name), cell, length))))
            set_first(queue, record_mode(latch, first), index);
        index = GET(first->chain);
    }
}

void queue_of_record(struct queue *queue, struct latch *latch, const struct record *record)
{
    load(queue, latch, record_key(record), NULL, GET(record->name));
}

void queue_of_key(struct queue *queue, struct latch *latch, struct key key, const void *name)
{
    load(queue, latch, key, name, 0);
}

/* Of the cursors for a set of modes, the mode whose record has the least ticket, or 0. */
static unsigned earliest_mode(const struct queue *queue, const uint32_t *cursors, unsigned modes)
{
    uint64_t least = UINT64_MAX;
    unsigned found = 0;

    for (; modes != 0; modes &= modes - 1) {
        unsigned mode = mode_lowest(modes);
        uint64_t ticket = cursors[mode] ? GET(queue_record(queue, cursors[mode])->ticket) : least;

        if (ticket < least) {
            least = ticket;
            found = mode;
        }
    }
    return found;
}

void queue_walk_start(struct queue_walk *walk, const struct queue *queue, unsigned modes)
{
    walk->modes = 0;
    for (modes &= queue->modes; modes != 0; modes &= modes - 1) {
        unsigned mode = mode_lowest(modes);

        walk->cursors[mode] = queue_first_waiter(queue, mode);
        if (walk->cursors[mode] != 0)
            walk->modes |= mode_bit(mode);
    }
}

uint32_t queue_walk_next(struct queue_walk *walk, const struct queue *queue)
{
    unsigned mode = earliest_mode(queue, walk->cursors, walk->modes);
    uint32_t index = mode != 0 ? walk->cursors[mode] : 0;

    if (index != 0)
        walk->cursors[mode] = GET(queue_record(queue, index)->next);
    return index;
}

uint32_t queue_oldest_waiter(const struct queue *queue, unsigned modes)
{
    struct queue_walk walk;

    queue_walk_start(&walk, queue, modes);
    return queue_walk_next(&walk, queue);
}

/* Commits: whatever led to the list that began with old now leads to replacement. */
static void rechain(struct latch *latch, uint32_t old, uint32_t replacement)
{
    if (latch->head == old) {
        latch_set_head(latch, replacement);
        return;
    }
    for (uint32_t index = latch->head; index != 0;) {
        struct record *first = latch_record(latch, index);

        index = GET(first->chain);
        if (index == old) {
            RELEASE(first->chain, replacement); /* after the record, for repair and for peek.c */
            return;
        }
    }
    latch_fail(latch, RETIRED_INCONSISTENT);
}

/* Makes successor the first record of the list that old begins. */
static void succeed(struct queue *queue, unsigned mode, uint32_t old, uint32_t successor)
{
    const struct record *from = queue_record(queue, old);
    struct record *to = queue_record(queue, successor);

    SET(to->chain, GET(from->chain));
    SET(to->prev, GET(from->prev));
    SET(to->first_waiter, GET(from->first_waiter));
    SET(to->open, GET(from->open));
    rechain(queue->latch, old, successor);
    set_first(queue, mode, successor);
}

/* Links a record into its list ahead of successor, or for 0 at the end. Returns the first. */
static struct record *link_before(struct queue *queue, uint32_t index, uint32_t successor)
{
    struct record *record = queue_record(queue, index);
    unsigned mode = record_mode(queue->latch, record);
    uint32_t first = queue->first[mode];

    SET(record->next, successor);
    if (first == 0) {
        SET(record->chain, queue->latch->head);
        SET(record->prev, index);
        SET(record->first_waiter, 0);
        SET(record->open, 0);
        latch_set_head(queue->latch, index);
        set_first(queue, mode, index);
    } else if (successor == first) {
        succeed(queue, mode, first, index);
        SET(queue_record(queue, first)->prev, index);
    } else {
        struct record *after = queue_record(queue, successor != 0 ? successor : first);
        uint32_t before = GET(after->prev);

        SET(record->prev, before);
        RELEASE(queue_record(queue, before)->next, index); /* commits, as in rechain */
        SET(after->prev, index);
    }
    return queue_record(queue, queue->first[mode]);
}

static void unlink_record(struct queue *queue, uint32_t index)
{
    const struct record *record = queue_record(queue, index);
    unsigned mode = record_mode(queue->latch, record);
    struct record *first = queue_record(queue, queue->first[mode]);
    uint32_t next = GET(record->next);

    if (GET(first->first_waiter) == index)
        SET(first->first_waiter, next);
    if (record != first) {
        uint32_t before = GET(record->prev);

        RELEASE(queue_record(queue, before)->next, next); /* commits, as in rechain */
        SET((next != 0 ? queue_record(queue, next) : first)->prev, before);
    } else if (next != 0) {
        succeed(queue, mode, index, next);
    } else {
        rechain(queue->latch, index, GET(record->chain));
        set_first(queue, mode, 0);
    }
    IN_CASE_OF_DEATH();
}

void queue_add_holder(struct queue *queue, uint32_t index)
{
    const struct record *record = queue_record(queue, index);
    struct record *first =
        link_before(queue, index, queue_first_waiter(queue, record_mode(queue->latch, record)));

    if (GET(record->state) == RECORD_FAST)
        SET(first->open, 1);
}

static void link_waiter(struct queue *queue, uint32_t index, uint32_t successor)
{
    struct record *first = link_before(queue, index, successor);

    if (GET(first->first_waiter) == successor)
        SET(first->first_waiter, index);
}

void queue_link_by_ticket(struct queue *queue, uint32_t index)
{
    const struct record *record = queue_record(queue, index);
    uint32_t successor = queue_first_waiter(queue, record_mode(queue->latch, record));

    while (successor != 0 && GET(queue_record(queue, successor)->ticket) < GET(record->ticket))
        successor = GET(queue_record(queue, successor)->next);
    link_waiter(queue, index, successor);
}

static uint64_t last_ticket(const struct queue *queue)
{
    uint64_t last = 0;

    for (unsigned modes = queue->modes; modes != 0; modes &= modes - 1) {
        const struct record *first = queue_record(queue, queue->first[mode_lowest(modes)]);
        uint64_t ticket =
            GET(first->first_waiter) ? GET(queue_record(queue, GET(first->prev))->ticket) : 0;

        if (ticket > last)
            last = ticket;
    }
    return last != 0 ? last : MIDDLE_TICKET;
}

/*
 * Frees the ticket just ahead of a waiter, by lowering those of all earlier ones. They go oldest
 * first, so the order holds after every store.
 */
static uint64_t free_ticket_ahead(const struct queue *queue, uint32_t ahead_of)
{
    uint64_t limit = GET(queue_record(queue, ahead_of)->ticket);
    struct queue_walk walk;

    queue_walk_start(&walk, queue, ALL_MODES);
    for (uint32_t index; (index = queue_walk_next(&walk, queue)) != 0 && index != ahead_of;) {
        struct record *waiter = queue_record(queue, index);

        SET(waiter->ticket, GET(waiter->ticket) - 1);
        IN_CASE_OF_DEATH();
    }
    return limit - 1;
}

void queue_add_waiter(struct queue *queue, uint32_t index, uint32_t ahead_of)
{
    struct record *record = queue_record(queue, index);

    if (ahead_of == 0) {
        SET(record->ticket, last_ticket(queue) + 1);
        link_waiter(queue, index, 0);
    } else {
        SET(record->ticket, free_ticket_ahead(queue, ahead_of));
        queue_link_by_ticket(queue, index);
    }
}

/* This takes two commits. Between them, the note tells bucket_repair what to link again. */
void queue_move_waiter(struct queue *queue, uint32_t index, uint32_t ahead_of)
{
    struct slot *mover = queue->latch->agent->slot;
    uint64_t ticket = free_ticket_ahead(queue, ahead_of);

    SET(mover->moving, index);
    unlink_record(queue, index);
    SET(queue_record(queue, index)->ticket, ticket);
    queue_link_by_ticket(queue, index);
    IN_CASE_OF_DEATH();
    SET(mover->moving, 0);
    IN_CASE_OF_DEATH();
}

/* CANCELED first, so that a record in any other state is known to be linked. */
void queue_remove(struct queue *queue, uint32_t index)
{
    struct record *record = queue_record(queue, index);

    SET(record->state, RECORD_CANCELED);
    unlink_record(queue, index);
    record_reset(record, index);
}
