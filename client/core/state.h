/* What a session consists of. */
#ifndef CLIENT_CORE_STATE_H
#define CLIENT_CORE_STATE_H

#include "client/core/connection.h"
#include "client/core/entry.h"
#include "client/core/failure.h"
#include "client/core/memory.h"
#include "client/core/ready.h"
#include "client/holdfast.h"
#include "shm/core/chunk.h"
#include "shm/core/liveness.h"

/* The held and cached entries, hashed by key, so that a key's modes share a chain. */
struct cache {
    struct entry **chains;
    uint32_t mask;
    size_t size;
    struct entry **block; /* the allocation that chains is in */
};

/* The session's entries and records. See client/pool/pool.h. */
struct entry_pool {
    struct entry *free;
    uint32_t held;
    uint32_t watermark;    /* about the most that were held since the last periodic review */
    uint32_t review_below; /* a release that leaves fewer held than this is followed by a review */
    uint32_t calls_left;   /* releasing calls until the next periodic review */
    uint32_t cacheable;    /* entries that are cached, or will be on their release */

    struct link limbo; /* entries that are not held, but whose records are still linked */
    uint32_t limbo_count;
    uint32_t limbo_check_at; /* the count at which it pays to look for records that are free */

    struct group *groups;
    uint32_t group_count, group_capacity;
    uint32_t active;            /* the first so many groups have a chunk */
    uint32_t leading[PART_ALL]; /* the first so many have theirs in each low part of the pool */
    uint32_t cursor;            /* for chunks_claim */
    uint32_t hand;              /* the entry at which the search for a cached one goes on */

    uint32_t freed;   /* groups whose memory was freed lately, the last of them at freed_s */
    uint32_t regrown; /* the size to which the session grew again after that */
    uint32_t checks;  /* times that calls_left has run out since reviewed_s */
    int64_t freed_s;
    int64_t reviewed_s;
};

/* The session's name cells. The free ones are linked through the table. See names.h. */
struct names {
    uint32_t free, free_count;
    uint32_t review_above; /* more free cells than this call for a review */
    uint32_t cursor;       /* for chunks_claim */
    /* First those that it owns, in rising order. Then 0, or one that it has given back. */
    uint32_t *chunks;
    uint32_t chunk_count, chunk_capacity;
    bool forbids_caching;
    bool has_cacheable; /* a named entry may be among pool.cacheable */
};

/* Holds beyond each entry's first, hashed by entry and set. */
struct extras {
    struct extra_hold **chains;
    size_t size, count;
    struct extra_hold *spare;
    size_t spare_count;
};

enum {
    RECENT_RESOURCES = 8
};

struct resource {
    const hf_resource_kind *kind; /* NULL in an empty place of the table */
    uint64_t value;
    uint64_t copies;
};

/* What an owner remembers besides locks. See client/owner/resource.h. */
struct resources {
    struct resource *table; /* open addressing; once sorted, a plain array */
    size_t size, count;
    size_t released; /* once sorted */
    uint32_t recent_count;
    bool is_reserved;
    bool is_sorted;
    struct resource recent[RECENT_RESOURCES];
};

struct hf_owner {
    struct holdset *locks;
    hf_session *session;
    hf_owner *parent;     /* once it has ended: the owner that takes its place */
    struct link children; /* newest first */
    struct link sibling;
    struct link snapshots;
    uint32_t depth;
    uint32_t resumers; /* references that keep it allocated after its end; see owner.h */
    bool is_transaction;
    bool has_ended;
    /* For a transaction. */
    hf_owner *resume; /* the owner that was current when it began */
    hf_xid xid;
    /* The ids from here on in session.xids.inner are its own or its children's. */
    size_t first_inner;
    char name[32];
    struct resources resources;
};

struct xids {
    hf_xid outermost;
    uint64_t transactions; /* outermost ones that have ended */
    struct own_inner {
        hf_xid id;
        uint64_t position;
    } * inner; /* those that have not aborted */
    size_t inner_count, inner_capacity;
    bool has_inner;
};

struct snapshots {
    struct link live;    /* newest first */
    hf_xid least_needed; /* their lookups need no further pin from here on */
    hf_xid last_xmin;    /* it never falls, so the oldest snapshot holds the horizon for all */
    uint32_t laggard;    /* the slot that was last found to run a released snapshot's xmin */
    struct view *latest;
    hf_snapshot *spare;
};

/*
 * A gate is a state of the session in which some calls are refused with HF_STATE. It is shut while
 * the session is in that state, and each call names the gates that stop it.
 */
enum gate {
    GATE_EXTENSION = 1, /* it holds an extension lock */
    GATE_PENDING = 2,   /* an HF_ASYNC request awaits hf_finish */
    GATE_CALLBACK = 4,  /* a resource is being released */
    GATE_ALL = 7,
};

enum {
    HANDLE_SIZE = 40
};

/* What the notes of the current wait need. See client/lock/noting.h. */
struct noting {
    struct identity blocker; /* as the wait began */
    uint32_t petitioner;     /* in a wait for the host: the record that has the key. Else 0 */
    int64_t noted_ns;        /* how much of the wait the daemon has been told of */
};

struct hf_session {
    /* What session_is_open reads. */
    const _Atomic uint64_t *process_epoch; /* reads 0 in a fork child */
    uint64_t open_epoch; /* epoch, or a value that never matches while a gate is shut */
    uint64_t id;
    const struct liveness_page *liveness;

    struct holdset *current_locks;
    struct cache cache;
    struct agent agent;
    struct entry_pool pool;
    struct names names;
    struct table table;

    uint64_t epoch; /* of the process that opened it */
    unsigned gates; /* those that are shut */
    atomic_bool canceled;
    hf_owner *current;
    hf_owner *transaction; /* the innermost, or NULL */
    hf_owner *spare_owners;
    unsigned spare_owner_count;
    hf_owner root;
    struct holdset root_locks;
    struct extras extras;
    struct entry extension;
    unsigned char *extension_name; /* NAME_MAX_BYTES, once a name has been used */
    struct xids xids;
    struct snapshots snapshots;
    struct noting noting;
    struct async *async;
    struct attempt *attempt; /* once it has asked for a cluster key */
    struct readiness readiness;

    struct link in_process;
    struct connection *connection;
    char socket_path[SOCKET_PATH_SIZE];
    char handle[HANDLE_SIZE];
    struct failure failure;
};

static inline bool session_is_forked(const hf_session *s)
{
    return GET(*s->process_epoch) != s->epoch;
}

/* Not for a fork child, which lacks the liveness page. */
static inline bool session_is_lost(const hf_session *s)
{
    return GET(s->agent.slot->active_id) != s->id || GET(s->liveness->retired) != 0;
}

/* Whether any call may go ahead. If not, session_admit says whether a given one may. */
static inline bool session_is_open(const hf_session *s)
{
    return GET(*s->process_epoch) == s->open_epoch && !session_is_lost(s);
}

static inline void session_set_gate(hf_session *s, enum gate gate, bool shut)
{
    s->gates = shut ? s->gates | gate : s->gates & ~(unsigned)gate;
    s->open_epoch = s->gates != 0 ? UINT64_MAX : s->epoch;
}

/* Makes the next call that releases a lock review the session's chunks. See shrink.h. */
static inline void session_request_review(hf_session *s)
{
    s->pool.review_below = UINT32_MAX;
}

static inline struct record *entry_record(const hf_session *s, const struct entry *entry)
{
    return &s->table.records[entry->record];
}

#endif
