/*
 * holdfast: locks, semaphores, transactions and snapshots between the processes of one host, and
 * locks between hosts.
 *
 * One thread uses a session at a time, together with its owners and snapshots. Any thread may be
 * that one. Only hf_cancel may run beside another call on the same session. The library never
 * prints, exits or installs a signal handler, and starts threads only for HF_ASYNC requests that
 * have to wait.
 *
 * No call is a cancellation point, and the library's descriptors are never 0, 1 or 2.
 *
 * A call is in release 0.1 unless its comment names a later one.
 */
#ifndef HOLDFAST_H
#define HOLDFAST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

/* Results */

/* Only HF_OK is zero. A failed call changes nothing. */
typedef enum hf_status {
    HF_OK = 0,
    HF_BUSY = 1,         /* the timeout was 0 and the request would have had to wait */
    HF_TIMEOUT = 2,      /* the wait ran out */
    HF_CANCELED = 3,     /* hf_cancel, a signal or an operator ended the wait */
    HF_DEADLOCK = 4,     /* the request was a deadlock's victim; all else is held, so abort */
    HF_PENDING = 5,      /* not a failure: the HF_ASYNC request is queued */
    HF_ABANDONED = 6,    /* not a failure: granted, and an HF_ROBUST holder died holding it */
    HF_NOT_HELD = 7,     /* this owner does not hold what it tried to give up */
    HF_INVALID = 8,      /* a bad argument or an unknown flag */
    HF_STATE = 9,        /* the call is not allowed now */
    HF_FULL = 10,        /* a configured limit, or the table's file system, is full */
    HF_NO_MEMORY = 11,   /* the process is out of memory */
    HF_UNAVAILABLE = 12, /* no daemon answers or, for a cluster key, no cluster does */
    HF_DENIED = 13,      /* the daemon does not admit this user */
    HF_VERSION = 14,     /* the daemon is incompatible with this library */
    HF_FORKED = 15,      /* the session belongs to the parent process */
    HF_LOST = 16,        /* the table was retired: stop the guarded work and disconnect */
    HF_SYSTEM = 17,      /* anything else; errno is set */
    HF_LAPSED = 18       /* since 0.2: the host lost this cluster key; stop the work, and unlock */
} hf_status;

typedef struct hf_session hf_session;

/* A fixed description of a status. Never NULL. */
const char *hf_strerror(hf_status status);

/*
 * The detail of the session's last failure: the key, who holds it, the cycle, the setting to
 * raise. For NULL, that of this thread's last failed call that had no session to use. Never
 * NULL, and valid until the next call on the session.
 */
const char *hf_errmsg(const hf_session *s);

/* Sessions */

/* For hf_options.flags: the parent may or may not be waiting for the new session. Since 0.2. */
#define HF_DETACHED UINT64_C(0x1)

/*
 * Opens a session. It waits 5 seconds for a daemon that is slow or has left its files behind, and
 * fails at once where there is no sign of one. A NULL socket means $HOLDFAST_SOCKET, else
 * /run/holdfast/socket. Listings show the first 63 bytes of the label; NULL is the program's name.
 */
hf_status hf_connect(const char *socket, const char *label, hf_session **out);

/* Zero is every field's default. Later releases add fields at the end. */
typedef struct hf_options {
    size_t size;        /* sizeof(hf_options). Missing fields are zero; unknown ones must be */
    const char *socket; /* as in hf_connect */
    const char *label;  /* as in hf_connect */
    int64_t timeout_ms; /* keep trying this long, also while no daemon listens. 0: as hf_connect */
    const char *parent; /* from hf_session_handle, or NULL */
    uint64_t flags;     /* HF_DETACHED */
    char *error;        /* if not NULL, a failure's message is put here, cut to fit */
    size_t error_size;
} hf_options;

/* hf_connect with options. Since 0.2. */
hf_status hf_open(const hf_options *options, hf_session **out);

/* Aborts, releases everything and frees the session. In a fork child it only frees memory. */
void hf_disconnect(hf_session *s);

/* Never 0 for a session, and never reused within a table. */
uint64_t hf_session_id(const hf_session *s);

/*
 * Printable ASCII that names the session and its table, for hf_options.parent. It lasts until
 * hf_disconnect, and works in a fork child. Since 0.2.
 */
const char *hf_session_handle(hf_session *s);

/* Changes the label that listings show, without a system call. Since 0.2. */
hf_status hf_set_label(hf_session *s, const char *label);

/* HF_OK, HF_FORKED or HF_LOST, without a system call. */
hf_status hf_check(hf_session *s);

/*
 * Ends the current wait or, if there is none, the next one. Safe in any thread and in a signal
 * handler. It must not race hf_disconnect.
 */
void hf_cancel(hf_session *s);

/* Drops a cancel that no wait has consumed. */
void hf_cancel_clear(hf_session *s);

/*
 * If the session dies, its holds last until every copy of *fd is closed; hf_disconnect ends them.
 * The descriptor is the caller's to close. It is close-on-exec, and fork children inherit it.
 */
hf_status hf_keep_fd(hf_session *s, int *fd);

/* Locks */

/* Made by the calls below. Keys of different kinds never conflict. */
typedef struct hf_key {
    uint64_t opaque[2];
} hf_key;

/* A name of 1 to 4096 bytes, compared exactly. The key borrows the bytes; hf_lock copies them. */
hf_key hf_name(const char *name);
hf_key hf_bytes(const void *name, size_t length);
hf_key hf_id(uint64_t id); /* hf_id_in(0, id) */
hf_key hf_id_in(uint32_t space, uint64_t id);
hf_key hf_relation(uint32_t db, uint32_t rel);
hf_key hf_page(uint32_t db, uint32_t rel, uint32_t block);
hf_key hf_tuple(uint32_t db, uint32_t rel, uint32_t block, uint16_t item);

/* PostgreSQL's modes. A plain reader/writer lock is HF_SHARE and HF_EXCLUSIVE. */
typedef enum hf_mode {
    HF_ACCESS_SHARE = 1,           /* conflicts with 8 */
    HF_ROW_SHARE = 2,              /* 7 8 */
    HF_ROW_EXCLUSIVE = 3,          /* 5 6 7 8 */
    HF_SHARE_UPDATE_EXCLUSIVE = 4, /* 4 5 6 7 8 */
    HF_SHARE = 5,                  /* 3 4 6 7 8 */
    HF_SHARE_ROW_EXCLUSIVE = 6,    /* 3 4 5 6 7 8 */
    HF_EXCLUSIVE = 7,              /* 2 3 4 5 6 7 8 */
    HF_ACCESS_EXCLUSIVE = 8        /* all */
} hf_mode;

#define HF_SESSION 0x1U       /* the hold is the session's, whatever transaction is open */
#define HF_INTERRUPTIBLE 0x2U /* a handled signal ends the wait with HF_CANCELED */
#define HF_ASYNC 0x4U         /* return HF_PENDING instead of sleeping; see hf_finish */
#define HF_ROBUST 0x8U        /* report, and leave, word of a holder's death: HF_ABANDONED */

/* A timeout is a duration in milliseconds, from 0 (do not wait) to this. */
#define HF_FOREVER INT64_MAX

/* Holds are counted per owner, key and mode. A session never conflicts with itself. */
hf_status hf_lock(hf_session *s, hf_key key, hf_mode mode, unsigned flags, int64_t timeout_ms);

/* Gives up one hold of the current owner or, with HF_SESSION (the only flag), of the session. */
hf_status hf_unlock(hf_session *s, hf_key key, hf_mode mode, unsigned flags);

/* All or none within one timeout, in an order that all callers share. No HF_ASYNC or HF_ROBUST. */
hf_status hf_lock_many(hf_session *s, const hf_key *keys, size_t count, hf_mode mode,
                       unsigned flags, int64_t timeout_ms);

/* Releases every session-scope lock and permit. */
hf_status hf_unlock_all(hf_session *s);

/* Whether any of the session's owners holds that very mode. */
bool hf_holds(const hf_session *s, hf_key key, hf_mode mode);

/* The sessions that session_id waits for, without repeats. *count is the total. */
hf_status hf_blockers(hf_session *s, uint64_t session_id, uint64_t *ids, size_t capacity,
                      size_t *count);

/* Readable when hf_finish has a result. Stable, and the library's to close. -1 on failure. */
int hf_fd(hf_session *s);

/* The HF_ASYNC request's result, or HF_PENDING again. */
hf_status hf_finish(hf_session *s);

/* Clear and set the mark that HF_ROBUST reports. Both need HF_EXCLUSIVE or stronger. */
hf_status hf_mark_consistent(hf_session *s, hf_key key);
hf_status hf_mark_abandoned(hf_session *s, hf_key key);

/* Cluster keys (since 0.2) */

/*
 * A name of 1 to 1024 bytes whose lock excludes processes on every host of the cluster, through
 * holdfast-etcd. It has nothing to do with hf_name of the same bytes, and borrows them in the same
 * way. HF_ROBUST, semaphores and extension locks do not take it.
 */
hf_key hf_cluster_name(const char *name);
hf_key hf_cluster_bytes(const void *name, size_t length);

/*
 * Gives a held cluster key's fencing token, and for how long at least no other host can be granted
 * the key. Either pointer may be NULL. It makes no system call. HF_LAPSED is for good.
 */
hf_status hf_fence(hf_session *s, hf_key key, uint64_t *token, int64_t *valid_ms);

/* Semaphores (since 0.2) */

/*
 * Takes the count lowest free permits below limit (1 to 65,536), all at once or none, and writes
 * their numbers to permits unless that is NULL. Requests are granted in arrival order. The flags
 * are HF_SESSION, HF_INTERRUPTIBLE and HF_ASYNC, with which permits must last until hf_finish.
 */
hf_status hf_sem_acquire(hf_session *s, hf_key key, uint32_t limit, uint32_t count,
                         uint32_t *permits, unsigned flags, int64_t timeout_ms);

/* Gives up a permit of the current owner or, with HF_SESSION (the only flag), of the session. */
hf_status hf_sem_release(hf_session *s, hf_key key, uint32_t permit, unsigned flags);

/* Many waits in one event loop (since 0.2) */

/*
 * Any thread may call a poller while others use its sessions, so the message of its failure is
 * hf_errmsg(NULL). A fork child may only destroy it.
 */
typedef struct hf_poller hf_poller;

hf_status hf_poller_create(hf_poller **out);
void hf_poller_destroy(hf_poller *p); /* removes its sessions */

/* Readable while hf_poller_ready has something to give. It is the library's to close. */
int hf_poller_fd(hf_poller *p);

/* A session is in one poller at most. hf_disconnect removes it too. */
hf_status hf_poller_add(hf_poller *p, hf_session *s, void *data);
hf_status hf_poller_remove(hf_poller *p, hf_session *s);

/* The data of sessions whose hf_finish has a result, once for each request. Never blocks. */
size_t hf_poller_ready(hf_poller *p, void **data, size_t capacity);

/* Transactions and resource owners */

hf_status hf_begin(hf_session *s);  /* nests: an inner transaction is a savepoint */
hf_status hf_commit(hf_session *s); /* inner: locks pass to the parent; outermost: released */
hf_status hf_abort(hf_session *s);  /* releases what the innermost transaction took */

typedef struct hf_owner hf_owner;

typedef enum hf_phase {
    HF_BEFORE_LOCKS = 1,
    HF_AFTER_LOCKS = 2
} hf_phase;

/* A kind is known by its address, and must outlive its resources. */
typedef struct hf_resource_kind {
    const char *name;
    void (*release)(uint64_t value, bool commit, void *arg);
    void *arg;
    hf_phase phase;
    int priority;   /* lower first, within one owner and phase */
    unsigned flags; /* 0 */
} hf_resource_kind;

hf_owner *hf_owner_current(hf_session *s);
hf_status hf_owner_create(hf_owner *parent, const char *name, hf_owner **out);
hf_status hf_owner_switch(hf_session *s, hf_owner *owner);

/* Ends an owner from hf_owner_create, with its children. Their handles become invalid. */
hf_status hf_owner_end(hf_owner *owner, bool commit);

/* After this, the owner's next hf_remember cannot run out of memory. */
hf_status hf_reserve(hf_owner *owner);

/* Every value is valid, 0 and duplicates included. What is not forgotten is released once. */
hf_status hf_remember(hf_owner *owner, const hf_resource_kind *kind, uint64_t value);
hf_status hf_forget(hf_owner *owner, const hf_resource_kind *kind, uint64_t value);

/* Relation extension */

/*
 * A short exclusive lock, re-entrant for one key. While it is held, any other lock, hf_sem_acquire
 * and hf_xid_wait get HF_STATE. The only flag is HF_INTERRUPTIBLE.
 */
hf_status hf_extend_lock(hf_session *s, hf_key relation, unsigned flags, int64_t timeout_ms);
hf_status hf_extend_unlock(hf_session *s, hf_key relation);
unsigned hf_extend_waiters(hf_session *s, hf_key relation); /* not counting the holder */

/* Transaction ids and snapshots */

typedef uint64_t hf_xid; /* 0 is no id */

typedef enum hf_xid_state {
    HF_XID_RUNNING = 1,
    HF_XID_COMMITTED = 2,
    HF_XID_ABORTED = 3,
    HF_XID_ABANDONED = 4, /* its session died inside it */
    HF_XID_FORGOTTEN = 5  /* from before this table, or older than the history */
} hf_xid_state;

typedef enum hf_visibility {
    HF_INVISIBLE = 0,
    HF_VISIBLE = 1,
    HF_UNKNOWN = 2 /* abandoned or forgotten: only the caller's own log can tell */
} hf_visibility;

typedef struct hf_snapshot hf_snapshot;

/* The innermost transaction's id, given on first use. */
hf_status hf_xid_assign(hf_session *s, hf_xid *out);
hf_status hf_xid_status(hf_session *s, hf_xid xid, hf_xid_state *out);

/* Returns once the id is not running. The only flag is HF_INTERRUPTIBLE. */
hf_status hf_xid_wait(hf_session *s, hf_xid xid, unsigned flags, int64_t timeout_ms);

/* For restored data: later ids are at least this, which may be 2^61 at most. */
hf_status hf_xid_advance(hf_session *s, hf_xid least);

/* Every id below *out has finished, for every snapshot. */
hf_status hf_horizon(hf_session *s, hf_xid *out);

/* A snapshot is freed when the current owner ends, or before that by hf_snapshot_release. */
hf_status hf_snapshot_take(hf_session *s, hf_snapshot **out);
void hf_snapshot_release(hf_snapshot *snapshot);

/* Whether the id had not finished when the snapshot was taken. False for the taker's own ids. */
bool hf_snapshot_running(hf_snapshot *snapshot, hf_xid xid);
hf_visibility hf_snapshot_visible(hf_snapshot *snapshot, hf_xid xid);
hf_xid hf_snapshot_xmin(const hf_snapshot *snapshot);
hf_xid hf_snapshot_xmax(const hf_snapshot *snapshot);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif

#endif
