/* What the keeper knows of the whole cluster, for the search for deadlocks between hosts. */
#ifndef CLUSTER_KEEPER_VIEW_H
#define CLUSTER_KEEPER_VIEW_H

#include "cluster/keeper/keeper.h"

struct view_standing {
    bool is_current;      /* the host is in touch, and the view follows etcd */
    uint64_t incarnation; /* 0 between terms */
};

struct view_entry {
    uint64_t incarnation; /* 0 for another program's, such as etcdctl lock */
    int64_t revision;     /* its create_revision */
    unsigned modes;
    bool is_try; /* a try or a hint: it goes away by itself if it would have to wait */
};

/* Each runs from the loop, and may read the view. */
struct view_observer {
    void (*petition)(void *argument); /* one was posted */
    /* A host's report was written or listed, or was deleted if value is NULL. */
    void (*report)(uint64_t incarnation, const struct etcd_bytes *value, void *argument);
    void (*forget_reports)(void *argument); /* all are about to be listed again */
    void *argument;
};

/* Replaces the observer, which is copied. Set it before the loop runs. NULL removes it. */
void view_observe(struct keeper *keeper, const struct view_observer *observer);

const struct keeper_options *view_options(const struct keeper *keeper);
void view_standing(const struct keeper *keeper, struct view_standing *out);

/* NULL unless that host is in the cluster. */
const char *view_host_name(const struct keeper *keeper, uint64_t incarnation);

/* Copies a key's first entries, in order of arrival. Returns how many it has in all. */
size_t view_queue(const struct keeper *keeper, const void *name, size_t length,
                  struct view_entry *out, size_t room);

/* Visits the keys that this host has been granted and that an entry, not a try, waits for. */
void view_each_recalled(const struct keeper *keeper,
                        void (*visit)(const void *name, size_t length, void *argument),
                        void *argument);

/*
 * A transaction that replaces this host's report, or deletes it if value is NULL, unless the host
 * has been evicted. Whoever evicts a host deletes its report.
 */
struct etcd_txn *view_report_txn(const struct keeper *keeper, const struct etcd_bytes *value);

#endif
