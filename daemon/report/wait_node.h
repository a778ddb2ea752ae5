/* What the reports know of each session that waits or blocks. waits.h fills it in. */
#ifndef DAEMON_REPORT_WAIT_NODE_H
#define DAEMON_REPORT_WAIT_NODE_H

#include "daemon/base/host_wait.h"
#include "daemon/report/table.h"

enum {
    BLOCKERS_LISTED = 16
};

/* A key that is waited for. Its holders and waiters share this copy. */
struct waited_key {
    struct waited_key *next;
    struct key key;
    unsigned char name[];
};

/* One session. All references are slots, with 0 for none. */
struct wait_node {
    struct identity client; /* session is 0 unless it waits or blocks */
    uint32_t blocking;      /* waiters that it blocks directly */

    /* Of its holds that block a waiter, the oldest, unless key is NULL. */
    struct {
        const struct waited_key *key;
        uint8_t mode;     /* or MODE_PERMIT */
        uint32_t since_s; /* 0 if that is not known */
    } hold;

    /* Its wait, unless mode is 0. */
    uint8_t mode; /* or MODE_PERMIT */
    const struct waited_key *key;
    uint32_t limit, count; /* of permits */
    int64_t wait_ms;
    uint32_t position;
    uint32_t blocker_count, holder_count;
    uint32_t blockers[BLOCKERS_LISTED]; /* conflicting holders, then waiters from the front */
    uint32_t behind;                    /* the nearest conflicting waiter ahead */
    uint32_t blocking_ancestor;         /* the nearest ancestor whose hold blocks it */
    const struct host_wait *petition;   /* or NULL */

    /* Zero, except while one key is worked on. */
    uint8_t held, asked;  /* the modes that it holds there, and the one that it has queued for */
    uint32_t blocks_here; /* the waiters that its holds block there */
    uint32_t rank;        /* among a semaphore's holders, from 1, by their lowest permits */
};

struct wait_nodes {
    struct query *query;
    struct wait_node *nodes; /* by slot */
    struct waited_key *keys;
    struct host_wait *petitions; /* the nodes' */
};

/* Copies a key. NULL, with the query failed, without memory. */
const struct waited_key *wait_nodes_add_key(struct wait_nodes *waits, struct key key,
                                            const void *name);

/* A slot's node, with its client read. */
struct wait_node *wait_nodes_get(struct wait_nodes *waits, uint32_t slot);

/*
 * Notes a session's wait. A session may begin another between the reading of two buckets: then the
 * first one stays, and this returns false.
 */
bool wait_nodes_note_wait(struct wait_nodes *waits, uint32_t slot, const struct waited_key *key,
                          unsigned mode, uint32_t position);

/* Notes a hold that blocks a waiter, unless the node has an older one. */
void wait_node_note_hold(struct wait_node *node, const struct waited_key *key, unsigned mode,
                         uint32_t since_s);

/* Appends to the node's blockers, if there is room. */
void wait_node_list_blocker(struct wait_node *node, uint32_t slot);

void wait_nodes_deinit(struct wait_nodes *waits);

#endif
