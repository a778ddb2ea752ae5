/* What the parts of the keeper share. Only the loop's thread touches it. */
#ifndef CLUSTER_KEEPER_STATE_H
#define CLUSTER_KEEPER_STATE_H

#include "cluster/keeper/format.h"
#include "cluster/keeper/view.h"
#include "common/clock.h"
#include "shm/cluster/petition.h"

#include <event2/event.h>
#include <sys/queue.h>

/* One entry of a key's queue in etcd, as the mirror has it. */
struct queue_entry {
    struct queue_entry *next; /* in order of create_revision */
    struct entry_id id;
    struct entry_value value;
    int64_t create_revision, mod_revision;
    bool is_foreign;  /* its value cannot be read, so its owner will answer no try */
    bool is_deleting; /* this host has sent a delete */
};

/* An entry that this host wants to have in etcd. Its modes only ever shrink. */
struct claim {
    uint64_t serial; /* 0 if there is no such claim */
    struct entry_value wanted, stored;
    int64_t create_revision, mod_revision; /* 0 until it is known to be stored */
    bool is_first;                         /* a read has shown that nothing blocks it */
};

/* A session's petition. */
struct request {
    TAILQ_ENTRY(request) link;
    struct cluster_key *key;
    struct petition_id id;
    unsigned mode;
    bool is_try, is_holder, has_hints;
    int64_t admitted_ns;     /* 0 while it waits */
    struct entry_id blocker; /* the one that the session was last told of */
};

TAILQ_HEAD(key_list, cluster_key);

/* A key's place in one list at most. */
struct key_place {
    TAILQ_ENTRY(cluster_key) link;
    struct key_list *list;
};

enum key_role {
    KEY_KNOWN,    /* in keys.all */
    KEY_DIRTY,    /* in keys.dirty */
    KEY_CACHED,   /* in keys.active or keys.idle, while it is granted */
    KEY_RECALLED, /* in keys.recalled */
    KEY_UNSENT,   /* in writer.unsent */
    KEY_ROLES,
};

/* A name that has entries in etcd, or that this host has a use for. */
struct cluster_key {
    struct etcd_bytes name; /* first, so that a name can stand for a key in a search */
    struct key_place places[KEY_ROLES];
    struct keeper *keeper;
    struct queue_entry *entries;
    TAILQ_HEAD(, request) requests;

    struct claim granted, waiting; /* waiting has all the modes of granted */
    uint32_t tenure;
    unsigned usable; /* the tenure's modes: those of granted, or fewer after a restart */
    unsigned open;
    unsigned hinted; /* the modes that hf_lock_many is about to ask for */
    int64_t hinted_until_ns;

    int64_t grace_until_ns; /* a recall closes nothing before this */
    uint64_t recall_token;  /* the tenure's token when a recall last looked at it ... */
    int64_t active_ns;      /* ... and when that last showed progress */
    uint64_t swept_token;   /* the same for the search for idle keys */
    int64_t swept_ns;
    int64_t read_ns; /* when the waiting claim was made, or its queue last read */

    int64_t wake_ns; /* while it is being settled: when that must be done again */
    struct event *timer;
    bool is_surplus; /* give it back if it is unused */
    bool wants_read;
    bool is_writing; /* a transaction in flight points to it */
    unsigned char bytes[];
};

struct keys {
    void *tree; /* of tsearch */
    struct key_list all, dirty, active, idle, recalled;
    size_t count;
    struct cluster_key **by_tenure;
    struct event *settle; /* works through dirty */
};

struct host {
    LIST_ENTRY(host) link;
    uint64_t incarnation;
    struct host_value value;
    int64_t mod_revision;
    int64_t seen_ns;
    int64_t silent_ns; /* as eviction.h counts it; -1 until the first tick after a change */
    int64_t evict_after_ns;
    bool is_listed;
};

struct hosts {
    LIST_HEAD(, host) all;
    bool has_changed;   /* since the table was told */
    int64_t counted_ns; /* when their silence was last added to */
    struct etcd_call *eviction;
    struct host_value evicted_value; /* of the other host that the call is for ... */
    uint64_t deleted;                /* ... or else this host's former incarnation */
};

enum phase {
    PHASE_OUTSIDE,  /* between terms */
    PHASE_RESUMING, /* the table has a term of an earlier process, and etcd has not answered yet */
    PHASE_MEMBER,
    PHASE_ENDED,
};

struct term {
    enum phase phase;
    struct membership membership;
    int64_t deadline_ns;
    bool must_adopt; /* the table has tenures that no key stands for yet */
    uint64_t last_serial;
    int64_t offset, offset_revision; /* the value and mod_revision of PREFIX/tokens */
    int64_t highest;                 /* the greatest sum of offset and revision ever seen */
    int64_t join_after_ns;
    uint64_t former;         /* the incarnation of the term before, until its key is deleted */
    int64_t former_until_ns; /* not before this: its holders were told that they are safe */
};

/* The one call at a time by which the host joins, stays or leaves. */
struct heartbeat {
    struct event *timer;
    struct etcd_call *call;
    uint64_t incarnation; /* that the call is about */
    int64_t sent_ns;
    int64_t floor;            /* term.highest at that time */
    int64_t beat_revision;    /* of the latest that succeeded */
    bool is_failing, is_full; /* the latest did not, and whether for lack of space */
    size_t strangers;         /* attempts to join, in a row, that another cluster has answered */
};

struct mirror {
    struct etcd_listing *listing;
    struct etcd_watch *watch;
    bool is_current; /* keys and hosts are as etcd had them at the revision */
    int64_t revision;
    int64_t floor;           /* term.highest when the listing began */
    int64_t offset_revision; /* of PREFIX/tokens, as it shows here */
    int64_t progress_ns;
    int64_t retry_ns; /* when to list again, or 0 */
    int64_t expected_revision, expected_ns;
};

struct writer {
    struct key_list unsent;
    LIST_HEAD(, batch) batches;
    unsigned batch_count;
    int64_t paused_until_ns;
    int64_t put_revision; /* of the latest put */
};

enum trouble_source {
    TROUBLE_HEARTBEAT,
    TROUBLE_MIRROR,
    TROUBLE_WRITER,
    TROUBLE_SOURCES,
};

struct keeper {
    struct keeper_options options;
    const struct table *table;
    const char *prefix;
    int64_t started_ns;
    int64_t stopping_ns; /* when a clean stop began, or 0 */
    int64_t leaving_ns;  /* when it came to its last call, or 0 */

    struct term term;
    struct heartbeat heartbeat;
    struct mirror mirror;
    struct hosts hosts;
    struct keys keys;
    struct request **requests; /* by slot */
    struct writer writer;

    struct bell *bell;
    struct state_file *state_file;
    bool has_unsaved_tokens; /* a key has changed hands since the state file was written */
    struct event *tick, *end;
    struct problem fatal; /* "" after a clean stop */
    char troubles[TROUBLE_SOURCES][TROUBLE_SIZE];
    struct view_observer observer;
    struct keeper_stats stats;
};

static inline int64_t keeper_ttl_ns(const struct keeper *keeper)
{
    return keeper->term.membership.ttl_ms * MILLISECOND_NS;
}

static inline uint64_t keeper_incarnation(const struct keeper *keeper)
{
    return keeper->term.membership.incarnation;
}

static inline bool keeper_is_in_touch(const struct keeper *keeper, int64_t now_ns)
{
    return keeper->term.phase == PHASE_MEMBER && now_ns < keeper->term.deadline_ns;
}

/* Whether keys may be granted and given back. */
static inline bool keeper_is_ready(const struct keeper *keeper, int64_t now_ns)
{
    return keeper_is_in_touch(keeper, now_ns) && keeper->mirror.is_current;
}

static inline void timer_set(struct event *timer, int64_t delay_ns)
{
    int64_t us = delay_ns > 0 ? (delay_ns + 999) / 1000 : 0;

    event_add(timer, &(struct timeval){.tv_sec = us / 1000000, .tv_usec = us % 1000000});
}

#endif
