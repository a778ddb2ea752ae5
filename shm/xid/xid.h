/*
 * Giving out and finishing transaction ids, and taking snapshots of them. Nobody waits for anybody.
 *
 * A session's cell holds its running outermost id. An id finishes at the CAS that puts it in the
 * completion ring, and whoever finds that entry at the head completes it: outcome, cell, head.
 * A snapshot is the state at one value of the head.
 */
#ifndef SHM_XID_XID_H
#define SHM_XID_XID_H

#include "shm/xid/history.h"

/* A cell is id << CELL_SHIFT with these. */
enum {
    CELL_CANDIDATE = 1, /* the session is racing for the id, and may have lost */
    CELL_HAS_INNER = 2,
    CELL_SHIFT = 2,
};

enum xid_result {
    XID_OK,
    XID_JUMPING,      /* the daemon has frozen the counter: try again */
    XID_UNRESERVED,   /* the daemon has yet to reserve more ids */
    XID_HISTORY_FULL, /* the horizon is too far back */
    XID_NO_ROOM,      /* the file system is full */
};

enum xid_result xid_assign(const struct agent *agent, uint64_t *out);

/* All that follows needs the agent pinned. */

/* An inner id of the agent's running one, and its position in the log. */
enum xid_result xid_assign_inner(const struct agent *agent, uint64_t *out, uint64_t *out_position);

/* Aborts an inner id by itself. */
void xid_abort_inner(const struct table *table, uint64_t id, uint64_t position);

/*
 * Finishes a slot's running id, and with it every inner id that has not aborted. The caller then
 * gives those their outcome, with history_set, and clears slot.family.
 */
void xid_finish(const struct table *table, uint32_t slot, enum outcome outcome);

/* Moves the head of the ring without finishing anything, so that no snapshot is reused. */
void xid_disturb(const struct table *table);

/* Completes the entry at the head if there is one, and returns the head. */
uint64_t xid_catch_up(const struct table *table);

/* The outcome of an id below xid_next, OUTCOME_NONE if it is running. */
enum outcome xid_outcome(const struct table *table, uint64_t id);

struct cut {
    uint64_t head; /* of the completion ring */
    uint64_t xmin, xmax;
    uint32_t count; /* of running outermost ids */
    bool has_inner; /* some of those have inner ids */
};

/*
 * Takes a snapshot at cut->head, which the caller got from xid_catch_up after it had published a
 * lower bound in slot.xmin. Stores the low 32 bits of each running id below xmax, and perhaps of
 * later ones. False if that takes more than capacity, or the ring has gone round: start again, with
 * more room than cut->count.
 */
bool xid_cut(const struct table *table, struct cut *cut, uint32_t *running, uint32_t capacity);

/* For the reaper, which it pins: abandons a dead session's ids. Says if it held the horizon. */
bool xid_reap(const struct agent *agent, uint32_t index);

/*
 * The same for a dead session whose holds may be kept. Its running id stays, since whoever keeps
 * the holds may be finishing its work. Its snapshots go, since nobody can use them.
 */
bool xid_reap_snapshots(const struct agent *agent, uint32_t index);

#endif
