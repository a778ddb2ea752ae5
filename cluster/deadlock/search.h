/*
 * Decides what this host does about the deadlocks that the reports show. It knows nothing of the
 * table or of etcd.
 *
 * Every host picks the same victim, and only the victim's host acts. The reports were read at
 * different times, so it must first learn that all the waits were there at once:
 *
 *   1. It finds the deadlock at some instant, and puts a new question in its report.
 *   2. Each host that has a wait in a deadlock reads its table again, and reports the answer.
 *   3. If it finds the same deadlock among reports that have the answer, each wait began before
 *      that instant and lasted until after it. A session changes no hold while it waits.
 *
 * The question has to come back from etcd too, which shows that the entries are as recent.
 */
#ifndef CLUSTER_DEADLOCK_SEARCH_H
#define CLUSTER_DEADLOCK_SEARCH_H

#include "cluster/deadlock/merge.h"

/* What is done on this host. Every origin is in its own report. */
struct search_actions {
    bool (*is_alive)(const struct request_origin *waiter, void *argument);
    void (*fail)(const struct request_origin *victim, const char *text, void *argument);
    bool (*move)(const struct request_origin *waiter, const struct request_origin *ahead_of,
                 void *argument);
    void *argument;
};

struct search_input {
    struct report *own; /* read after all the rest here; it gets its question and answers */
    const struct report *const *reports; /* of all hosts, with own, in order of incarnation */
    uint32_t report_count;
    const struct cluster_source *source;
    int64_t stored_question; /* in this host's report as etcd has it */
    int64_t now_ns;          /* above 0; rises from each search to the next, even over a restart */
};

/* A deadlock with a victim on this host, which has yet to be confirmed. */
struct suspicion {
    uint64_t fingerprint;
    int64_t question;
};

/* What is kept from one search to the next. Start with all zero. */
struct search {
    struct mixed_space *space;
    ARRAY(struct suspicion) suspicions; /* in order of fingerprint */
};

/* False if memory was short, or the graph too large. */
bool search_run(struct search *search, const struct search_input *input,
                const struct search_actions *actions);
void search_clear(struct search *search);

#endif
