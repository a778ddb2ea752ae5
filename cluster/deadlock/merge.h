/*
 * Joins the hosts' reports and the queues in etcd into one graph for daemon/deadlock/mixed/graph.h.
 *
 * The order of a queue in etcd cannot be changed, so it has to count as hard. An entry that waits
 * there becomes a session of its own, whose request is blocked by
 *
 *   - the conflicting entries of other hosts that wait ahead of it, and
 *   - the sessions that hold or locally await a conflicting mode, on a host whose granted entry
 *     is ahead.
 *
 * A petition is blocked by its host's waiting entry, and by the conflicting holders on its own
 * host. If no waiting entry has its mode, it is also blocked as an entry at the end would be. A
 * granted entry blocks nobody by itself, so keys that a host has only cached make no edges.
 */
#ifndef CLUSTER_DEADLOCK_MERGE_H
#define CLUSTER_DEADLOCK_MERGE_H

#include "cluster/deadlock/report.h"
#include "cluster/keeper/view.h"
#include "daemon/deadlock/mixed/graph.h"

enum {
    MERGE_ENTRIES_MAX = 1024, /* of one key; those behind them are left out */
    MERGE_HOLDS_MAX = 1 << 20,
};

/* As view_queue and view_host_name. */
struct cluster_source {
    size_t (*queue)(const void *name, size_t length, struct view_entry *out, size_t room,
                    void *argument);
    const char *(*host_name)(uint64_t incarnation, void *argument);
    void *argument;
};

/* A key's entries, without the tries that would have to wait. */
struct key_entries {
    struct view_entry at[MERGE_ENTRIES_MAX];
    bool waits[MERGE_ENTRIES_MAX];
    uint32_t count;
};

void key_entries_read(struct key_entries *entries, const struct cluster_source *source,
                      const void *name, size_t length);

/* The revision of a host's entry that waits, or 0. */
int64_t key_entries_waiting(const struct key_entries *entries, uint64_t incarnation);

/* Where a request of the graph came from. For an entry, report and request are NULL. */
struct request_origin {
    const struct report *report;
    const struct report_queue *queue;
    const struct report_request *request;
    uint64_t incarnation;
    int64_t revision; /* of an entry; INT64_MAX for one that is yet to be made */
};

/* Both are NULL if the holder is an entry. */
struct hold_origin {
    const struct report *report;
    const struct report_hold *hold;
};

/* Start with all zero. */
struct merged {
    struct mixed_graph graph; /* refers to the next four */
    ARRAY(struct mixed_session) sessions;
    ARRAY(struct mixed_request) requests;
    ARRAY(struct mixed_hold) holds;
    ARRAY(struct mixed_queue) queues;
    ARRAY(struct request_origin) request_origins;
    ARRAY(struct hold_origin) hold_origins;
    bool failed; /* for want of memory, or beyond MERGE_HOLDS_MAX */
};

/*
 * The reports must be sound, in order of incarnation, and outlast the graph. Every petition counts
 * as newer than every other request, so a deadlock's victim is a petition if it has one.
 */
void merge_reports(struct merged *merged, const struct report *const *reports, uint32_t count,
                   const struct cluster_source *source);
void merged_clear(struct merged *merged);

static inline bool origin_is_petition(const struct request_origin *origin)
{
    return origin->request != NULL && origin->queue->kind == QUEUE_CLUSTER;
}

#endif
