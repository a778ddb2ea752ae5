/*
 * The keeper gets cluster keys from etcd for the sessions of one table, and gives them back.
 * docs/cluster-protocol.md says how. It runs in one libevent loop, and has a thread of its own that
 * waits for the table's doorbell.
 */
#ifndef CLUSTER_KEEPER_KEEPER_H
#define CLUSTER_KEEPER_KEEPER_H

#include "cluster/config/config.h"

struct keeper_options {
    struct event_base *base;
    struct etcd_client *etcd;
    const struct agent *agent;
    const struct cluster_config *config;
    /*
     * Runs once, from the loop, when the keeper has done its last work: after keeper_stop, with
     * NULL, or with the reason why only an operator can help. It must not free the keeper.
     */
    void (*ended)(const char *problem, void *argument);
    void *argument;
};

struct keeper_stats {
    /* As they are now. */
    bool is_in_touch;
    uint64_t hosts;
    uint64_t entries;   /* of all hosts, in etcd */
    uint64_t keys;      /* that this host has been granted */
    uint64_t idle_keys; /* those of them that were unused when last looked at */
    uint64_t petitions;
    /* Since the start. */
    uint64_t grants;
    uint64_t recalls;  /* keys given back or downgraded for another host */
    uint64_t returns;  /* keys given back because they were idle */
    uint64_t refusals; /* tries of this host that were answered as busy */
    uint64_t heartbeats, failed_heartbeats;
    uint64_t lapses;    /* terms that ended without a clean stop */
    uint64_t evictions; /* of other hosts, by this one */
    uint64_t listings;
};

struct keeper;

/*
 * Learns the clock, reads the state file, becomes the table's keeper and starts to join. What the
 * options point to must outlast it. NULL on failure.
 */
struct keeper *keeper_new(const struct keeper_options *options, struct problem *problem);

/* Begins a clean stop, which gives back the keys that nobody holds. It ends within 3 s. */
void keeper_stop(struct keeper *keeper);

/*
 * May come at any time, as when the table has been replaced. It changes nothing in the table or in
 * etcd, so it is to them as a crash is. NULL is fine.
 */
void keeper_free(struct keeper *keeper);

void keeper_stats(const struct keeper *keeper, struct keeper_stats *out);

/* Why etcd cannot be used, with the remedy, or "". */
const char *keeper_trouble(const struct keeper *keeper);

#endif
