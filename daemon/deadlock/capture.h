/*
 * Reads the wait-for graph from the table, without stopping it. A session changes no hold while it
 * waits, so the graph has every edge among the waits that continue, and any other is stale.
 *
 * For the same reason, waits among which a scan found no cycle cannot come to have one unless a
 * queue is reordered. So a capture reads only the buckets that the other waits lead to.
 * A copy of a bucket can be wrong, very rarely, so the detector also makes full scans that rely on
 * no earlier one.
 */
#ifndef DAEMON_DEADLOCK_CAPTURE_H
#define DAEMON_DEADLOCK_CAPTURE_H

#include "daemon/deadlock/waitgraph.h"
#include "shm/lock/peek.h"
#include "shm/lock/wait.h"

/* What was read of one slot. */
struct slot_view {
    struct wait wait;
    /* The wait that capture_note_acyclic last saw. A skipped waiter gets a new order on resuming.
     */
    uint64_t acyclic_serial, acyclic_order;
    uint64_t bucket_word; /* of the wait's bucket, while a knot is confirmed */
    uint32_t waiter;      /* in the graph, or WAITGRAPH_NONE */
    bool waiting;         /* in a wait that this capture considers */
    bool peeked;          /* its bucket has been read */
    bool latched;         /* its bucket's latch could not be taken during this scan */
};

/* A waiter's record. */
struct queued_request {
    uint64_t ticket;
    uint32_t slot;
    uint8_t mode;
    bool is_skipped;
};

struct capture {
    const struct agent *agent;
    struct waitgraph graph;
    struct slot_view *views;         /* by slot, below slots_used */
    struct queued_request *requests; /* by waiter */
    struct bucket_copy copy;
    uint32_t slots_used, queue_count;
    size_t hold_capacity;
    bool holder_waits; /* some session that holds locks waits, whether or not that is considered */
    bool nested_waits; /* so does a session that its parent counts as waiting for */
    bool complete;     /* if not, the graph may lack a cycle, and the scan must be repeated */
};

/* False without memory. Either way, capture_deinit follows. */
bool capture_init(struct capture *capture, const struct agent *agent);
void capture_deinit(struct capture *capture);

enum wait_mix {
    WAITS_HARMLESS, /* none is by a session that holds something, as a cycle needs */
    WAITS_PLAIN,    /* all are for locks, and no parent counts as waiting for any of them */
    WAITS_MIXED,    /* see mixed/capture.h */
};

/*
 * Begins a scan by reading every slot's wait. The scan considers those whose order is at most
 * max_order, or which began before begun_ns.
 */
enum wait_mix capture_read_waits(struct capture *capture, uint64_t max_order, int64_t begun_ns);

/* For WAITS_PLAIN: makes a graph with every cycle among the waits. */
void capture_take(struct capture *capture);

/* Whether a wait goes on, and its bucket has yet to be read. */
bool capture_needs_bucket(const struct capture *capture, const struct slot_view *view);

/*
 * Follows the reading of a wait's bucket. If the copy was inexact or lacked that wait, the capture
 * is incomplete, and does not try the bucket again for each of its other waits.
 */
void capture_check_bucket(struct capture *capture, const struct slot_view *view,
                          enum peek_result result);

/* Each try at a stuck latch takes milliseconds, so this scan makes no more victims there. */
void capture_note_latched(struct capture *capture, uint32_t bucket);

/* An array of holds with room for one more. NULL leaves it as it was, and the capture incomplete.
 */
void *capture_room_for_hold(struct capture *capture, void *holds, size_t count, size_t *capacity,
                            size_t hold_size);

/* Whether a waiting record is that of a wait that the scan considers, and has not been met yet. */
static inline bool capture_is_unread(const struct capture *capture, uint32_t slot, uint32_t record)
{
    return slot < capture->slots_used && capture->views[slot].waiting &&
           capture->views[slot].wait.record == record && !capture->views[slot].peeked;
}

/* Notes that the waits of the last capture have no cycle, or forgets all such notes. */
void capture_note_acyclic(struct capture *capture);
void capture_forget_acyclic(struct capture *capture);

/* Marks as gone the waiters whose waits have ended. */
void capture_refresh(struct capture *capture);

static inline const struct wait *capture_wait(const struct capture *capture, uint32_t waiter)
{
    return &capture->views[capture->requests[waiter].slot].wait;
}

#endif
