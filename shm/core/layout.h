/*
 * Every byte of the lock table. Old libraries run their own code on a table, so this is an ABI:
 * any change of size, meaning or hash needs a new TABLE_LAYOUT_VERSION, or a feature bit and spare
 * room. The table holds indices, never pointers, and index 0 always means "none".
 *
 *   header | slots | id cells | completion ring | extension slots | chunk owners | buckets
 *   (sparse from here:) deadlock reports | records | name cells | id history | inner ids
 *   annexes (see annex.h)
 */
#ifndef SHM_CORE_LAYOUT_H
#define SHM_CORE_LAYOUT_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define TABLE_MAGIC UINT64_C(0x74736166646c6f68) /* "holdfast" */

enum {
    TABLE_LAYOUT_VERSION = 1,
    TABLE_KNOWN_FEATURES = 0,
    TABLE_ALIGN = 65536, /* of every region: the largest page size in use */

    N_RELEXTLOCK_ENTS = 1024,
    NAME_MAX_BYTES = 4096,
    CLUSTER_NAME_MAX = 1024,
    LABEL_SIZE = 64,
    REPORT_SIZE = 8192,

    CHUNK_SIZE = 4096,
    CHUNK_RECORDS = 64,
    CHUNK_NAME_CELLS = 128,
    NAME_CELL_BYTES = 28,

    MARK_STORE_SLOT = 1, /* owns the marks of abandoned keys whose sessions are gone */
    FIRST_DAEMON_SLOT = 2,
    FIRST_CLIENT_SLOT = 32,

    WAIT_HISTOGRAM_SIZE = 8, /* up to 10 us, 100 us, ... 10 s, and longer */
    UPGRADE_NOTES = 32,
    UPGRADE_NAME_BYTES = 256,
    COMPLETION_RING_SIZE = 16384,
    WAIT_NOTES_ANNEX_SIZE = 7 * TABLE_ALIGN,
    /* The parts of the cluster's annex, which shm/cluster/layout.h defines. */
    CLUSTER_HEADER_SIZE = TABLE_ALIGN,
    PETITION_SIZE = 16,
    PETITION_BODY_SIZE = 12288,
    TENURE_SIZE = 64,
    TENURE_CELL_SIZE = 64,
};

/* The limits of a geometry. */
enum {
    MAX_SESSIONS_LIMIT = 65000, /* a latch names its owner in 16 bits */
    MAX_LOCKS_LEAST = 1,
    MAX_LOCKS_LIMIT = 100000000, /* a bucket names a record in 28 bits */
    RELEXT_SLOTS_LIMIT = 16384,
    XID_HISTORY_LIMIT = 250000000, /* ids in flight must differ in their low 31 bits */
    MAX_OVERTAKES_LIMIT = 65535,
};

/* Ids stay below this. */
#define XID_LIMIT (UINT64_C(1) << 62)

/* Fixed when the table is made. Every size and offset follows from it. */
struct geometry {
    uint32_t max_sessions;
    uint32_t max_locks;
    uint32_t relext_slots;
    uint32_t xid_history;
};

/* The daemon may change these at any time. */
struct tunables {
    _Atomic uint32_t max_locks_per_session;
    _Atomic uint32_t max_overtakes;
    _Atomic uint32_t fast_path;
    _Atomic uint32_t long_wait_ms; /* a wait this long asks for NOTICE_LONG_WAIT; 0: never */
};

/* Written only by the slot's session. */
struct counters {
    _Atomic uint64_t grants;      /* new holds that went through a bucket */
    _Atomic uint64_t fast_grants; /* new holds that did not */
    _Atomic uint64_t timeouts;
    _Atomic uint64_t deadlocks;
    _Atomic uint64_t cancels;
    _Atomic uint64_t extension_waits;
    _Atomic uint64_t wait_ns;
    _Atomic uint64_t waits[WAIT_HISTOGRAM_SIZE]; /* ended waits, by duration */
};

enum slot_state {
    SLOT_FREE = 0,
    SLOT_LIVE = 1,
    SLOT_LEFT = 2, /* disconnected; the daemon has yet to free the slot */
    SLOT_DEAD = 3, /* can no longer run; its holds may remain */
};

/* slot.wait_bucket in a wait for the host's grant of a cluster key, which has no record. */
#define WAIT_FOR_HOST UINT32_MAX

/* A slot's tie is 0 for no parent. It is one word, so that one store gives a session a new one. */
#define TIE_SLOT UINT64_C(0xffff)
#define TIE_DETACHED (UINT64_C(1) << 16)
#define TIE_SESSION_SHIFT 17 /* the rest is the parent's session id */

/* One session, or one thread of the daemon. */
struct slot {
    /* The session's id while it may use the table, else 0. Every call checks it. */
    _Alignas(64) _Atomic uint64_t active_id;
    /* Notes that the session leaves for its reaper, each before the step that it describes. */
    _Atomic uint32_t bucket;     /* the bucket that it may be changing */
    _Atomic uint32_t suspect;    /* a slot whose latch it may take over, which must not be reused */
    _Atomic uint32_t extension;  /* 1 + the extension slot that it may hold or wait for */
    _Atomic uint32_t has_chunks; /* it may own chunks beyond the slot's own */
    _Atomic uint64_t xmin;       /* holds back the horizon; 0: nothing */
    _Atomic uint64_t pins[2];    /* 1 + the least position that it may touch in each window */
    _Atomic uint64_t family;     /* an outermost id whose inner ids may lack their outcome */
    struct counters counters;

    /* The current wait. The session writes these while wait_serial is even. */
    _Alignas(64) _Atomic uint32_t wake; /* futex word; anyone may bump it */
    _Atomic uint32_t asleep;
    _Atomic uint64_t wait_serial; /* odd during a wait */
    _Atomic uint64_t wait_order;  /* from header.waits; 0 if the session held nothing */
    _Atomic int64_t wait_since_ns;
    _Atomic uint32_t wait_record; /* set before it is linked; 0 for an extension slot */
    _Atomic uint32_t wait_bucket;
    _Atomic uint64_t cancel_serial; /* the daemon: an operator canceled this wait */
    _Atomic uint64_t report_serial; /* the daemon: the slot's deadlock report is for this wait */
    _Atomic uint32_t ran_ms; /* when the waiter last ran, if new_library says so; see late.h */

    /* Identity. The daemon writes these before state leaves SLOT_FREE. */
    _Alignas(64) _Atomic uint32_t state;
    _Atomic int32_t pid; /* in the daemon's PID namespace; 0 if it has none there */
    _Atomic uint32_t uid;
    _Atomic uint32_t label_version; /* odd while label is being changed; see slot_set_label */
    _Atomic uint64_t session;
    _Atomic int64_t connected_s; /* wall clock */
    _Atomic uint64_t label[LABEL_SIZE / 8];

    _Atomic uint32_t moving; /* a note: a waiter that it has unlinked, to link it further ahead */
    uint32_t spare_word;
    /* Equal to session if that session's library is of release 0.2 or later. */
    _Atomic uint64_t new_library;
    /* Valid under the same condition, and written before new_library. See death.h. */
    _Atomic uint64_t pid_namespace; /* 0 for the daemon's */
    _Atomic int32_t own_pid;        /* in that namespace */
    /* Equal to the low bits of session once a try-lock has waited in vain for its reaping. */
    _Atomic uint32_t reaping_overdue;

    /* Nesting; see nest.h. Only the daemon writes these. */
    _Atomic uint64_t tie;          /* to the session's parent, if tied_session says so */
    _Atomic uint64_t tied_session; /* equal to session if it was opened with a parent */
    _Atomic uint64_t has_children; /* equal to session once it has been given a child */

    /* These two and label_version are valid if new_library is equal to session. */
    _Atomic uint64_t sibling_group; /* shared by the sessions of one liveness description, or 0 */
    _Atomic uint64_t next_label[LABEL_SIZE / 8]; /* stands in for label while that is changed */
    uint32_t spare[8];
};

/*
 * FREE -> GRANTED -> FREE, or through WAITING. FAST and CACHED alternate without the latch, until
 * a conflicting request turns FAST into GRANTED or takes a CACHED record out. Whoever has the latch
 * may unlink a CANCELED record and make it FREE.
 */
enum record_state {
    RECORD_FREE = 0,
    RECORD_GRANTED = 1,
    RECORD_FAST = 2,   /* held, and no conflicting request has come since the grant */
    RECORD_CACHED = 3, /* not held, but still linked, so that its session can take it again */
    RECORD_WAITING = 4,
    RECORD_CANCELED = 5,
};

/* A waiter's record.woken. Release 0.1 takes any value but 0 for WAKE_SENT. */
enum wake_state {
    WAKE_NONE = 0,
    WAKE_SENT = 1,    /* it was told to come for the lock, and has not yet run */
    WAKE_SKIPPED = 2, /* it did not come in time, and is in nobody's way until it runs again */
};

/*
 * One hold or request. The records of a (key, mode) form a list, holders and then waiters by
 * ticket, and a bucket chains the first records of its lists. chain and next are the truth: each
 * link and unlink commits with one store to them. The bucket's latch guards a linked record.
 */
struct record {
    _Alignas(64) _Atomic uint64_t key_lo;
    _Atomic uint64_t key_hi;
    union {
        _Atomic uint64_t ticket; /* orders a key's waiters across modes */
        _Atomic uint64_t token;  /* holder of a cluster key: for its session alone */
    };
    _Atomic uint32_t name;         /* the first name cell */
    _Atomic uint32_t chain;        /* in a list's first record: the next list */
    _Atomic uint32_t next;         /* the next record of this list */
    _Atomic uint32_t prev;         /* derived; the first record names the last */
    _Atomic uint32_t first_waiter; /* derived, in a list's first record */
    _Atomic uint32_t since_s;      /* wall clock */
    _Atomic uint16_t slot;
    _Atomic uint16_t overtakes; /* requests that have overtaken this waiter */
    _Atomic uint8_t state;
    _Atomic uint8_t mode;
    _Atomic uint8_t open;   /* derived, in a first record: the list may have FAST or CACHED ones */
    _Atomic uint8_t robust; /* the session's death abandons the key */
    union {
        _Atomic uint8_t marked;   /* the key was abandoned when this was granted */
        _Atomic uint8_t has_term; /* holder of a cluster key, which is never abandoned */
    };
    _Atomic uint8_t held;  /* waiter: the modes that its session holds on the key */
    _Atomic uint8_t woken; /* waiter: enum wake_state */
    _Atomic uint8_t eager; /* waiter: is not overtaken once it can be granted */
    union {
        /* A holder: when it claimed the lock, in microseconds, or 0; see end_timing in lock.c. */
        _Atomic uint32_t woken_ms; /* waiter of a library of 0.2 or later: when WAKE_SENT was set */
        _Atomic uint32_t term;     /* with has_term: see shm/cluster/host.h */
    };
};

struct name_cell {
    _Atomic uint32_t next;
    unsigned char bytes[NAME_CELL_BYTES]; /* constant while a linked record leads here */
};

/* A chunk's entry in its owner array is a slot number, with this once the chunk may be read. */
#define CHUNK_READY UINT32_C(0x10000)
/* The entry of a free chunk that is still backed has this, perhaps CHUNK_AGED, and no slot. */
#define CHUNK_WARM UINT32_C(0x20000)
#define CHUNK_AGED UINT32_C(0x40000)

/*
 * A bucket is one 64-bit word. The latch and the head share it, so one CAS takes a lock in an
 * empty bucket and one gives it back.
 */
#define BUCKET_OWNER UINT64_C(0xffff)       /* the slot that has the latch */
#define BUCKET_SLEEPERS (UINT64_C(1) << 16) /* someone sleeps on the latch */
#define BUCKET_RECHECK (UINT64_C(1) << 17)  /* repair before unlatching: a record was canceled */
#define BUCKET_SOLO (UINT64_C(1) << 18)     /* not latched, and the head is the only record */
#define BUCKET_HEAD_SHIFT 19
#define BUCKET_HEAD (UINT64_C(0xfffffff) << BUCKET_HEAD_SHIFT)
#define BUCKET_VERSION_ONE (UINT64_C(1) << 47) /* the top bits count changes, for readers */

/* Followed by a bitmap of the slots that wait, padded to a cache line. */
struct extension {
    _Alignas(64) _Atomic uint64_t word; /* owner, successor << 16, overtakes << 32 */
    uint64_t spare[7];
    _Atomic uint64_t waiters[];
};

/* A ring of positions, backed and emptied in steps: zeroed <= floor, and backed - zeroed fits. */
struct window {
    _Atomic uint64_t floor;  /* no one starts to use positions below this */
    _Atomic uint64_t zeroed; /* positions below this have been given back */
    _Atomic uint64_t backed; /* positions below this may be written */
};

enum window_kind {
    WINDOW_HISTORY = 0, /* two bits an id */
    WINDOW_INNER = 1,   /* struct inner_id, in the order of the ids */
};

struct inner_id {
    _Atomic uint64_t ids;        /* the id's low 32 bits << 32 | its distance from the outermost */
    _Atomic uint64_t aborted_at; /* 1 + its place in the completion ring, if it aborted alone */
};

struct xid_header {
    _Alignas(64) _Atomic uint64_t next; /* with XID_FROZEN during a far jump */
    _Alignas(64) _Atomic uint64_t completed;
    _Alignas(64) _Atomic uint64_t inner_count;
    _Alignas(64) _Atomic uint64_t horizon; /* the highest yet computed */
    _Alignas(64) struct window windows[2];
    _Atomic uint64_t reserved;   /* the state file covers every id below this */
    _Atomic uint64_t skipped_to; /* ids below this may never have been given */
    _Atomic uint64_t jump_to;    /* a far jump that must be finished */
    _Atomic uint32_t trimmer;    /* the slot that is giving memory back */
};

/* Two holders that both asked to upgrade, as the second tells the daemon. [0] is the victim. */
struct upgrade_note {
    _Atomic uint64_t serial; /* 0 while it is written */
    struct upgrade_facts {
        uint64_t key_lo, key_hi;
        struct upgrade_party {
            uint64_t session;
            int32_t pid;
            uint8_t wanted; /* a mode */
            uint8_t held;   /* a set of modes */
            uint16_t spare;
            char label[LABEL_SIZE];
        } parties[2];
        unsigned char name[UPGRADE_NAME_BYTES];
    } facts;
};

/* Work for the daemon, besides deadlock detection. */
enum notice {
    NOTICE_RETIRED = 1,
    NOTICE_UPGRADE_NOTE = 2,
    NOTICE_LONG_WAIT = 4,
    NOTICE_RESERVE_XIDS = 8,
    NOTICE_MARKS_CLEARED = 16,
    NOTICE_SLOW_LATCH = 32, /* see header.slow_latch */
    NOTICE_WAIT_NOTES = 64,
};

/* What a daemon has made the table fit for. Release 0.1 ignores these. */
enum table_feature {
    FEATURE_NESTING = 1,
    FEATURE_SEMAPHORES = 2,
    FEATURE_WAIT_NOTES = 4,
    FEATURE_CLUSTER = 8,
};

enum retirement {
    TABLE_IN_SERVICE = 0,
    RETIRED_BAD_INDEX = 1,
    RETIRED_ENDLESS_WALK = 2,
    RETIRED_INCONSISTENT = 3,
    RETIRED_FILE_LOST = 4,
    RETIRED_BY_OPERATOR = 5,
};

/* The first four fields, and the first five of a liveness page, are the same in every layout. */
struct table_header {
    uint64_t magic;
    uint32_t layout_version;
    uint32_t required_features;
    uint64_t id; /* random; also seeds the hash of names */
    struct geometry geometry;
    uint64_t checksum; /* of the above */

    _Alignas(64) struct tunables tunables;
    _Atomic uint32_t retired;    /* enum retirement */
    _Atomic uint32_t slots_used; /* every slot from here on is free */
    _Atomic uint32_t marks;      /* about how many keys are abandoned */
    /* The rest of this cache line is zero until a daemon of release 0.2 or later fills it in. */
    _Atomic uint32_t claim_timeout_ms; /* a tunable; 0: a waiter is never skipped for being late */
    _Atomic uint64_t warm_chunks;      /* the daemon thread that trims warm chunks; see chunk.h */
    /* enum table_feature. A daemon that stops with no session of release 0.2 left clears it. */
    _Atomic uint32_t features;
    _Atomic uint32_t annexes_used; /* a bit for each enum annex that has been backed; see annex.h */

    _Alignas(64) _Atomic uint64_t waits; /* waits begun by sessions that held something */
    _Atomic uint32_t doorbell;           /* futex word */
    _Atomic uint32_t daemon_asleep;
    _Atomic uint32_t notices;
    _Atomic uint32_t slow_latch; /* a bucket whose latch has been held for a second */

    _Alignas(64) _Atomic uint64_t last_session;
    _Atomic uint64_t upgrade_count;
    _Atomic uint64_t reaped;  /* sessions that died without disconnecting */
    struct counters departed; /* summed over the sessions that are gone */

    struct xid_header xids;
    struct upgrade_note upgrades[UPGRADE_NOTES];
};

_Static_assert(sizeof(struct record) * CHUNK_RECORDS == CHUNK_SIZE, "records fill a chunk");
_Static_assert(sizeof(struct name_cell) * CHUNK_NAME_CELLS == CHUNK_SIZE, "names fill a chunk");
_Static_assert(sizeof(struct slot) == 512, "the slot's size is part of the layout");
_Static_assert(sizeof(struct table_header) <= TABLE_ALIGN, "the header has one region");
_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "atomics must work between processes");

/* Accesses that need no ordering of their own: a latch, an owner or a later check gives it. */
#define GET(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define SET(field, value) atomic_store_explicit(&(field), (value), memory_order_relaxed)
/* Each use of these names the operation that it pairs with. */
#define ACQUIRE(field) atomic_load_explicit(&(field), memory_order_acquire)
#define RELEASE(field, value) atomic_store_explicit(&(field), (value), memory_order_release)

/*
 * Keeps two stores in program order for whoever cleans up if this process is killed between them.
 * Only the compiler needs telling: the kernel has drained a dead process's stores before it drops
 * its liveness lock.
 */
#define IN_CASE_OF_DEATH() atomic_signal_fence(memory_order_seq_cst)

#endif
