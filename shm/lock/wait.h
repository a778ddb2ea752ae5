/* A session's wait, as others see it and act on it. */
#ifndef SHM_LOCK_WAIT_H
#define SHM_LOCK_WAIT_H

#include "shm/core/table.h"

struct wait {
    uint32_t slot;
    uint32_t record;    /* 0 in a wait for an extension slot */
    uint32_t bucket;    /* the record's */
    uint32_t extension; /* that slot, if record is 0 */
    uint64_t session;
    uint64_t serial; /* with session, names this wait for ever */
    /*
     * About what header.waits was just after the wait began, or 0 if the session held nothing and
     * worked for nobody, and so cannot have closed a cycle. Once header.waits has been read as n,
     * every wait that raised it to n or less is visible, with an order of at most n.
     */
    uint64_t order;
    int64_t since_ns;
};

/* Whether it is a petition, which has neither a record nor an extension slot. */
static inline bool wait_is_for_host(const struct wait *wait)
{
    return wait->record == 0 && wait->extension == UINT32_MAX && wait->bucket == WAIT_FOR_HOST;
}

/*
 * For the waiter: announces the wait for slot.wait_record, or for slot.extension if that is 0. A
 * record's is announced before its bucket is unlatched, so that nobody can queue behind an unseen
 * waiter. One whose wait_order is not 0 must then ring the doorbell before it sleeps.
 */
void wait_begin(const struct agent *agent, bool holds_locks, int64_t now_ns);

/*
 * For a waiter that was skipped and is in others' way again. That can close a cycle, so the wait
 * gets a new order, and the daemon is told.
 */
void wait_resume(const struct agent *agent);

/* For the waiter, once it is granted or withdrawn, and before it changes anything else. */
void wait_end(const struct agent *agent, int64_t now_ns);

/* False unless the slot's session is live and has announced a wait. */
bool wait_read(const struct table *table, uint32_t slot, struct wait *out);

/*
 * Whether the same wait goes on, with its record still WAITING. A session changes none of its
 * holds during a wait, so whatever was read of them between wait_read and a true result here held
 * for all of that time.
 */
bool wait_continues(const struct table *table, const struct wait *wait);

/* Ends the wait with HF_CANCELED, unless it ends otherwise first. */
void wait_cancel(const struct table *table, const struct wait *wait);

enum wait_change {
    WAIT_CHANGED,
    WAIT_GONE,    /* a wait had ended, or the order was already so; nothing was changed */
    WAIT_LATCHED, /* the bucket's latch was not free; try again later */
};

/* Ends the wait with HF_DEADLOCK. report, cut to REPORT_SIZE, becomes the victim's hf_errmsg. */
enum wait_change wait_break(const struct agent *agent, const struct wait *wait, const char *report);

/* For the victim: the report on its wait with that serial, if the daemon had room for one. */
bool wait_report(const struct agent *agent, uint64_t serial, char out[REPORT_SIZE]);

/* Moves a waiter just ahead of an earlier one on the same key, and grants what that allows. */
enum wait_change wait_move(const struct agent *agent, const struct wait *wait,
                           const struct wait *ahead_of);

/* A set of slots. */
struct slot_set {
    uint64_t words[(FIRST_CLIENT_SLOT + MAX_SESSIONS_LIMIT + 63) / 64];
};

/*
 * Adds the sessions in the wait's way to an empty set: those that hold a conflicting mode, and
 * those that wait for one further ahead and are not skipped. False if the bucket's latch was not
 * free by the deadline.
 */
bool wait_blockers(const struct agent *agent, const struct wait *wait, int64_t deadline_ns,
                   struct slot_set *blockers);

/* Tells the daemon of a deadlock that a session found by itself. */
void upgrade_note_post(const struct table *table, const struct upgrade_facts *facts);

/* Reads note number serial, from 1 to header.upgrade_count. False if unfinished or overwritten. */
bool upgrade_note_read(const struct table *table, uint64_t serial, struct upgrade_facts *out);

#endif
