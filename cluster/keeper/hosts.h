/* The hosts that have a key in etcd, as the mirror has them. */
#ifndef CLUSTER_KEEPER_HOSTS_H
#define CLUSTER_KEEPER_HOSTS_H

#include "cluster/keeper/state.h"

enum {
    MIRROR_HOSTS_MAX = 4096 /* the table lists the first CLUSTER_HOSTS_MAX */
};

struct host *host_find(const struct keeper *keeper, uint64_t incarnation);

/* False at the limit, or without memory. */
bool host_put(struct keeper *keeper, uint64_t incarnation, const struct etcd_kv *kv);
void host_remove(struct keeper *keeper, struct host *host);

/* Around a listing: forgets the hosts that were not put in between. */
void hosts_begin_listing(struct keeper *keeper);
void hosts_end_listing(struct keeper *keeper);

/* Whether this is the one host that deletes the entries of departed hosts unasked. */
bool hosts_is_cleaner(const struct keeper *keeper);

/* Copies the list to the table, if it has changed. */
void hosts_publish(struct keeper *keeper);

void hosts_deinit(struct keeper *keeper);

#endif
