/* One etcd member and some hosts, all on this machine's loopback. */
#ifndef BENCH_CLUSTER_RIG_H
#define BENCH_CLUSTER_RIG_H

#include "bench/harness/site.h"

#include <holdfast.h>

enum {
    RIG_HOSTS_MAX = 32
};

struct rig_host {
    struct site daemon, keeper; /* holdfastd and holdfast-etcd */
    char socket[TEMPORARY_PATH_SIZE + 16];
};

struct rig {
    struct site etcd;
    char url[32];
    unsigned host_count;
    struct rig_host hosts[RIG_HOSTS_MAX];
};

/* Returns once every host can be granted keys, or false after saying why not. Stop it either way.
 */
bool rig_start(struct rig *rig, unsigned host_count);
void rig_stop(struct rig *rig);

/* For workloads. These succeed or end the process. */

hf_session *rig_connect(const struct rig *rig, unsigned host);
void rig_lock(hf_session *s, hf_key key);
void rig_unlock(hf_session *s, hf_key key);

/* It rises by one with each transaction that writes. */
int64_t rig_revision(const struct rig *rig);

/* The processor time that a server has used. */
double server_time_ns(const struct site *site);

/* A server's own resident memory, and that of a host's table and its holdfast-etcd together. */
double server_bytes(const struct site *site);
double host_bytes(const struct rig_host *host);

#endif
