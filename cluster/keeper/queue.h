/* A key's entries in etcd, and who blocks whom among them. */
#ifndef CLUSTER_KEEPER_QUEUE_H
#define CLUSTER_KEEPER_QUEUE_H

#include "cluster/keeper/state.h"

enum {
    QUEUE_ENTRIES_MAX = 4096,     /* of one key */
    MIRROR_ENTRIES_MAX = 4000000, /* of all keys */
};

/* What the other hosts' entries behind a claim ask of it. */
struct demand {
    unsigned waited;    /* the claim's modes that block an entry that waits */
    unsigned tried;     /* those that block a try */
    int64_t latest_try; /* the greatest mod_revision among those tries */
};

void entry_parse(struct queue_entry *out, struct entry_id id, const struct etcd_kv *kv);

/* Whether the entry keeps that host from those modes, for an entry made at that revision. */
bool entry_blocks(const struct queue_entry *entry, uint64_t incarnation, int64_t revision,
                  unsigned modes);

/* Adds a copy, in place of any with its id. False at a limit, or without memory. */
bool queue_put(struct cluster_key *key, const struct queue_entry *entry);
void queue_delete(struct cluster_key *key, struct entry_id id);
void queue_clear(struct cluster_key *key);

struct queue_entry *queue_find(const struct cluster_key *key, struct entry_id id);

/* The first entry for which entry_blocks holds, or NULL. */
const struct queue_entry *queue_blocker(const struct cluster_key *key, uint64_t incarnation,
                                        int64_t revision, unsigned modes);

struct demand queue_demand(const struct cluster_key *key, const struct claim *claim);

#endif
