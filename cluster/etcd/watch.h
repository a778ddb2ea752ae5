/*
 * Follows the changes to all keys with a prefix. A watch never resumes, since it could miss a
 * delete at a compacted revision: after a break, list again and start another.
 *
 * It breaks when its member loses the leader, and when the client gives up on its endpoint because
 * a call failed there. It can still fall silent, as after a restore, so look for your own writes.
 */
#ifndef CLUSTER_ETCD_WATCH_H
#define CLUSTER_ETCD_WATCH_H

#include "cluster/etcd/client.h"

struct etcd_watch_handler {
    /* One or more events, in the order of their revisions. One revision's are never split. */
    void (*events)(const struct etcd_event *events, size_t count, void *argument);
    /* Runs once, when the watch is no longer valid. The reply has the failure and the problem. */
    etcd_callback *broken;
    void *argument;
};

struct etcd_watch;

/* It breaks unless etcd confirms it within timeout_ms. NULL without memory. */
struct etcd_watch *etcd_watch(struct etcd_client *client, struct etcd_bytes prefix,
                              int64_t start_revision, uint32_t timeout_ms,
                              const struct etcd_watch_handler *handler);

/* No callback follows. NULL is fine. */
void etcd_watch_cancel(struct etcd_watch *watch);

#endif
