/*
 * A cut is what a snapshot holds: the ids that were running at one value of the completion ring's
 * head. It is read from every session's cell, or made from an earlier cut and what has begun and
 * finished since. Neither way stores to the table. The caller must be pinned.
 */
#ifndef SHM_XID_CUT_H
#define SHM_XID_CUT_H

#include "shm/xid/ring.h"

enum {
    CUT_PADDING = 16 /* for xid_cut_advance */
};

/* What xid_cut_advance spends at most, in the time that xid_cut takes for one cell. */
enum {
    BEGUN_COST = 2,
    FINISHED_COST = 32,
    SEARCHED_PER_COST = 8, /* ids, for each finished one */
    COMPARED_PER_COST = 3, /* ids, for a new xmin */
};

struct cut {
    uint64_t head; /* of the completion ring */
    uint64_t xmin, xmax;
    uint32_t count; /* of running ids */
    bool has_inner; /* some of those have inner ids that are not among them */
    bool is_plain;  /* no id is there twice, is from xmax on, or was read as a candidate */
};

/*
 * Takes a snapshot at cut->head, which the caller got from xid_catch_up after it had published a
 * lower bound in slot.xmin. cut->xmin is that of an earlier cut, or 0, and is not lowered. Stores
 * the low 32 bits of each running id below xmax, and perhaps of later ones. False if that takes
 * more than capacity, or the ring has gone round: start again, with more room than cut->count.
 */
bool xid_cut(const struct table *table, struct cut *cut, uint32_t *running, uint32_t capacity);

/*
 * The xmax that a cut would have at a later head, which the caller got as for xid_cut. 0 if it
 * cannot be advanced to there, or if xid_cut would be as quick.
 */
static inline uint64_t xid_cut_reach(const struct table *table, const struct cut *cut,
                                     uint64_t head)
{
    uint64_t finished = head - cut->head;
    uint64_t cells = table_slots_used(table) - FIRST_CLIENT_SLOT;
    uint64_t xmax, begun, count;

    if (finished * FINISHED_COST > cells || !cut->is_plain)
        return 0;
    xmax = xid_next(table);
    begun = xmax - cut->xmax;
    count = cut->count + begun;
    if (begun > cells || begun * BEGUN_COST + count / COMPARED_PER_COST +
                                 finished * (FINISHED_COST + count / SEARCHED_PER_COST) >
                             cells)
        return 0;
    /* A jump raises skipped_to before the counter. */
    return GET(table->header->xids.skipped_to) <= cut->xmax ? xmax : 0;
}

/*
 * Advances a cut and its ids to that head and xmax. running has room for xmax - cut->xmax more ids,
 * and CUT_PADDING beyond those. False, with the ids spoilt, if it takes xid_cut after all.
 */
bool xid_cut_advance(const struct table *table, struct cut *cut, uint64_t head, uint64_t xmax,
                     uint32_t *running);

#endif
