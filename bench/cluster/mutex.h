/*
 * The peer: etcd's own mutex recipe. A contender puts NAME/LEASE, and has the lock once no key
 * under NAME/ is older. Until then it waits for the deletion of the one just before its own.
 */
#ifndef BENCH_CLUSTER_MUTEX_H
#define BENCH_CLUSTER_MUTEX_H

#include "bench/cluster/gateway.h"

struct mutex_client {
    struct gateway *gateway;
    int64_t lease;
    struct base64 own, watched;
};

void mutex_open(struct mutex_client *client, const char *url);
void mutex_close(struct mutex_client *client);

/* One at a time. The name has at most 64 bytes. */
void mutex_lock(struct mutex_client *client, const char *name);
void mutex_unlock(struct mutex_client *client);

#endif
