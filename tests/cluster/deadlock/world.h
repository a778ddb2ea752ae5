/*
 * A cluster on paper, for the search without a table or an etcd: sessions, keys and etcd's queues.
 * Its hosts prune, encode, decode and search as the real ones do.
 */
#ifndef TESTS_CLUSTER_DEADLOCK_WORLD_H
#define TESTS_CLUSTER_DEADLOCK_WORLD_H

#include "cluster/deadlock/search.h"
#include "shm/cluster/petition.h"

enum {
    WORLD_HOSTS = 4, /* numbered from 1, which is their incarnation too */
    WORLD_SESSIONS = 48,
    WORLD_KEYS = 48,
    WORLD_HOLDS = 128,
    WORLD_ENTRIES = 16,
    NOBODY = -1,
};

enum world_kind {
    WORLD_LOCK,
    WORLD_XID,
    WORLD_SEMAPHORE,
    WORLD_CLUSTER,
};

struct world_key {
    enum world_kind kind;
    char name[CLUSTER_NAME_MAX + 1];
    struct view_entry entries[WORLD_ENTRIES];
    int entry_count;
};

struct world_session {
    int host, parent;
    int key;       /* that it waits for, or NOBODY */
    unsigned mode; /* for a semaphore, the count */
    unsigned limit;
    int64_t since; /* names the wait too */
    bool is_petition, is_dead;
    char label[LABEL_SIZE];
    int failures, moves;
};

struct world_hold {
    int session, key;
    unsigned mode; /* for a semaphore, the permit */
    bool has_lapsed;
};

struct world_host {
    struct search search;
    char *published; /* or NULL */
    int writes;
};

/* A key that is not a cluster key is a different one on each host. */
struct world {
    struct world_key keys[WORLD_KEYS];
    struct world_session sessions[WORLD_SESSIONS];
    struct world_hold holds[WORLD_HOLDS];
    struct world_host hosts[WORLD_HOSTS + 1];
    int key_count, session_count, hold_count;
    int64_t clock;
    char last_text[PETITION_TEXT_SIZE];
};

struct world *world_new(void);
void world_free(struct world *world);

int world_key(struct world *world, enum world_kind kind, const char *name);
int world_session(struct world *world, int host, int parent);
void world_hold(struct world *world, int session, int key, unsigned mode);
void world_wait(struct world *world, int session, int key, unsigned mode);
void world_petition(struct world *world, int session, int key, unsigned mode);

/* Host 0 is another program. */
struct view_entry *world_entry(struct world *world, int key, int host, unsigned modes);

/* Fills an empty report with all of a host's waits and holds. */
void world_report(const struct world *world, int host, struct report *out);

/* One scan of one host. A victim's wait ends. */
void world_scan(struct world *world, int host);

/* Scans on every host in turn, often enough for any deadlock to end. */
void world_run(struct world *world);

int world_failures(const struct world *world);

#endif
