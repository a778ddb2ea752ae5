/*
 * The host's standing in its cluster. holdfast-etcd is the only writer; sessions and holdfastd
 * read.
 *
 * A term is a stretch of time in which no other host can have been granted this host's keys. Every
 * hold and every tenure belongs to one, and ends with it. Times are on CLOCK_BOOTTIME, as the
 * initial time namespace has it, and cluster_clock_ns reads that.
 */
#ifndef SHM_CLUSTER_HOST_H
#define SHM_CLUSTER_HOST_H

#include "shm/core/table.h"

enum {
    CLUSTER_HOSTS_MAX = 256,
    HOST_NAME_SIZE = 64,
    TROUBLE_SIZE = 512,
};

/*
 * Learns this process's offset from the initial time namespace. Call it before all else here. 0,
 * -ENOENT without /proc, -EXDEV if the process is between two namespaces, or another negative
 * errno.
 */
int cluster_clock_init(void);
int64_t cluster_clock_ns(void);

/* What a restarted holdfast-etcd needs to carry on. It is replaced whole, even by one that dies. */
struct membership {
    uint64_t incarnation;  /* names the host's key in etcd; 0 if there is none */
    uint64_t cluster_hash; /* of etcd's cluster id and the prefix */
    int64_t host_revision; /* the create_revision of the host's key */
    uint32_t ttl_ms;
    char boot_id[40];
    char host[HOST_NAME_SIZE];
};

struct host_copy {
    uint64_t incarnation;
    int64_t seen_ns; /* its latest heartbeat, as this host saw it */
    uint32_t ttl_ms;
    char name[HOST_NAME_SIZE];
};

struct standing {
    struct membership membership;
    uint64_t keeper;            /* the session of the latest holdfast-etcd, which may have ended */
    uint32_t term;              /* never 0 */
    int64_t deadline_ns;        /* 0 until the term's first heartbeat */
    char trouble[TROUBLE_SIZE]; /* why etcd cannot be used, with the remedy, or "" */
};

/* For anyone. */

/* Whether the host is in a cluster, in touch or not. If so, the annex is open for the calls below.
 */
bool cluster_is_joined(const struct table *table);
void cluster_standing(const struct table *table, struct standing *out);
uint32_t cluster_hosts(const struct table *table, struct host_copy out[CLUSTER_HOSTS_MAX]);
uint32_t cluster_term(const struct table *table);

/* For how long at least the holds of a term last. They have lapsed unless that is above 0. */
int64_t cluster_time_left_ns(const struct table *table, uint32_t term);

/* For holdfast-etcd. */

/*
 * Makes the agent's session the table's keeper, and mends what the last one left half done. 0,
 * -EBUSY if another one can still run, -EPROTONOSUPPORT for a daemon of release 0.1, or -ENOSPC.
 */
int cluster_join(const struct agent *agent);

/* At a clean stop. Unless a keeper joins by then, the host is in no cluster from that time on. */
void cluster_leave(const struct table *table, int64_t from_ns);

/* Lapses every hold, drops every tenure and takes back every admission. Begins the next term. */
void cluster_end_term(const struct table *table);

void cluster_set_membership(const struct table *table, const struct membership *membership);

/* Moves the deadline on. False if it has passed: then the term must be ended. */
bool cluster_extend(const struct table *table, int64_t deadline_ns);

void cluster_set_trouble(const struct table *table, const char *text);
void cluster_set_hosts(const struct table *table, const struct host_copy *hosts, uint32_t count);

#endif
