/* Reads all the keys with a prefix as they were at one revision, a page at a time. */
#ifndef CLUSTER_ETCD_LIST_H
#define CLUSTER_ETCD_LIST_H

#include "cluster/etcd/client.h"

enum {
    /* Or fewer, if they do not fit in a reply. For each page, etcd counts all keys that are left.
     */
    ETCD_PAGE_KEYS = 8192,
};

struct etcd_list_handler {
    /* The next keys, in their order. */
    void (*page)(const struct etcd_kv *kvs, size_t count, void *argument);
    /*
     * Runs once, when the listing is no longer valid. With ETCD_DONE, the pages were all as of
     * the reply's revision. Otherwise the pages so far are only a part.
     */
    etcd_callback *end;
    void *argument;
};

struct etcd_listing;

/* Each page is an ordinary call, with timeout_ms. NULL without memory. */
struct etcd_listing *etcd_list(struct etcd_client *client, struct etcd_bytes prefix,
                               uint32_t timeout_ms, const struct etcd_list_handler *handler);

/* No callback follows. NULL is fine. */
void etcd_list_cancel(struct etcd_listing *listing);

#endif
