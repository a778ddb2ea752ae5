/* Stands between a host and etcd, and misbehaves on request. */
#ifndef TESTS_CLUSTER_KEEPER_PROXY_H
#define TESTS_CLUSTER_KEEPER_PROXY_H

#include "tests/cluster/support/etcd.h"

/* Each number counts down as its fault happens. A read is a transaction that has no write. */
struct proxy {
    const char *url;
    _Atomic int muted_watches; /* show nothing after etcd has confirmed them */
    _Atomic int lost_reads;    /* get no answer */
    _Atomic int stale_reads;   /* go to the stale member */
};

/* stale may be NULL if there are to be no stale reads. */
struct proxy *proxy_start(const struct etcd_server *etcd, const struct etcd_server *stale);

/* An etcd that passes for a member of the other's cluster, and has seen none of its writes. */
struct etcd_server *stale_member_start(const struct etcd_server *etcd);

#endif
