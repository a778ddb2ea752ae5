/*
 * A PostgreSQL extension that runs a job's loop inside a backend, straight on the lock manager,
 * resource owners and snapshots, with no SQL in the loop. Only postgres_module.sh compiles it.
 */
#ifdef BENCH_POSTGRES_MODULE

#include <postgres.h>

#include <fmgr.h>
#include <miscadmin.h>
#include <storage/lmgr.h>
#include <storage/proc.h>
#include <storage/procarray.h>
#include <utils/builtins.h>
#include <utils/rel.h>
#include <utils/resowner.h>
#include <utils/snapmgr.h>

#include "bench/loops/all.h"
#include "bench/loops/resources.h"
#include "bench/loops/snapshots.h"

#include <fcntl.h>
#include <sys/mman.h>

PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(bench_work);

_Static_assert(sizeof(LOCKTAG) == sizeof(struct lock_key), "a key is a lock tag");

/* While a loop's transaction is open: the owners of the statement that runs the loop. */
static ResourceOwner outer_top, outer_current;

void bench_fail(const char *format, ...)
{
    char text[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    elog(ERROR, "%s", text);
}

static void *backend_open(const struct bench_worker *worker)
{
    (void)worker;
    return NULL;
}

static void do_nothing(void *unused)
{
    (void)unused;
}

static inline struct lock_key backend_key(enum key_kind kind, uint64_t number)
{
    struct lock_key key;
    LOCKTAG tag;

    if (kind == KEY_RELATION)
        SET_LOCKTAG_RELATION(tag, MyDatabaseId, FirstNormalObjectId + number);
    else
        SET_LOCKTAG_OBJECT(tag, MyDatabaseId, number >> 32, (uint32)number, 0);
    memcpy(&key, &tag, sizeof key);
    return key;
}

static inline LOCKMODE backend_mode(enum lock_mode mode)
{
    return mode == LOCK_WEAK ? AccessShareLock : mode == LOCK_SHARED ? ShareLock : ExclusiveLock;
}

/* Outside a transaction the lock is the session's, which is the cheaper kind. */
static inline void backend_lock(void *client, struct lock_key key, enum lock_mode mode)
{
    (void)client;
    LockAcquire((const LOCKTAG *)&key, backend_mode(mode), !outer_top, false);
}

static inline void backend_unlock(void *client, struct lock_key key, enum lock_mode mode)
{
    (void)client;
    if (!LockRelease((const LOCKTAG *)&key, backend_mode(mode), !outer_top))
        bench_fail("the lock was not held");
}

static inline void owner_release(ResourceOwner owner, bool top_level)
{
    ResourceOwnerRelease(owner, RESOURCE_RELEASE_BEFORE_LOCKS, true, top_level);
    ResourceOwnerRelease(owner, RESOURCE_RELEASE_LOCKS, true, top_level);
    ResourceOwnerRelease(owner, RESOURCE_RELEASE_AFTER_LOCKS, true, top_level);
}

/* Of all that starting and committing a transaction do, these do only the owner's part. */
static inline void backend_begin(void *client)
{
    (void)client;
    outer_top = TopTransactionResourceOwner;
    outer_current = CurrentResourceOwner;
    CurrentResourceOwner = TopTransactionResourceOwner = ResourceOwnerCreate(NULL, "bench");
}

static inline void backend_commit(void *client)
{
    ResourceOwner owner = TopTransactionResourceOwner;

    (void)client;
    owner_release(owner, true);
    TopTransactionResourceOwner = outer_top;
    CurrentResourceOwner = outer_current;
    outer_top = NULL;
    ResourceOwnerDelete(owner);
}

static const struct locker backend_locker = {
    backend_open,   do_nothing,    backend_key,    backend_lock,
    backend_unlock, backend_begin, backend_commit,
};

static bool lock_unless_victim(void *client, struct lock_key key)
{
    MemoryContext context = CurrentMemoryContext;
    volatile bool granted = true;

    PG_TRY();
    {
        backend_lock(client, key, LOCK_EXCLUSIVE);
    }
    PG_CATCH();
    {
        if (geterrcode() != ERRCODE_T_R_DEADLOCK_DETECTED)
            PG_RE_THROW();
        MemoryContextSwitchTo(context);
        FlushErrorState();
        LockErrorCleanup();
        granted = false;
    }
    PG_END_TRY();
    return granted;
}

/* The client is a relation of which only the lock's id is filled in. */
static inline void extend_lock(void *client, struct lock_key key, enum lock_mode mode)
{
    (void)mode;
    ((Relation)client)->rd_lockInfo.lockRelId.relId = FirstNormalObjectId + key.words[0];
    LockRelationForExtension(client, ExclusiveLock);
}

static inline void extend_unlock(void *client, struct lock_key key, enum lock_mode mode)
{
    (void)key, (void)mode;
    UnlockRelationForExtension(client, ExclusiveLock);
}

static const struct locker extender = {
    .key = plain_key,
    .lock = extend_lock,
    .unlock = extend_unlock,
};

/* The client is the snapshot, which is filled in place and never copied. */
static inline void snapshot_outdate(void *client)
{
    ((Snapshot)client)->snapXactCompletionCount = 0;
}

static inline void *snapshot_take(void *client)
{
    return GetSnapshotData(client);
}

static inline bool snapshot_running(void *snapshot, uint64_t id)
{
    return XidInMVCCSnapshot((TransactionId)id, snapshot);
}

static const struct snapshotter snapshotter = {snapshot_outdate, snapshot_outdate, snapshot_take,
                                               do_nothing, snapshot_running};

static void release_resource(Datum value)
{
    (void)value;
}

static const ResourceOwnerDesc resource_kind = {
    .name = "pin",
    .release_phase = RESOURCE_RELEASE_BEFORE_LOCKS,
    .release_priority = RELEASE_PRIO_FIRST,
    .ReleaseResource = release_resource,
};

static inline void *owner_create(void *client)
{
    (void)client;
    return ResourceOwnerCreate(CurrentResourceOwner, "bench");
}

static inline void owner_remember(void *owner, uint64_t value)
{
    ResourceOwnerEnlarge(owner);
    ResourceOwnerRemember(owner, (Datum)value, &resource_kind);
}

static inline void owner_forget(void *owner, uint64_t value)
{
    ResourceOwnerForget(owner, (Datum)value, &resource_kind);
}

static inline void owner_end(void *owner)
{
    owner_release(owner, false);
    ResourceOwnerDelete(owner);
}

static const struct bookkeeper bookkeeper = {owner_create, owner_remember, owner_forget, owner_end};

/* bench_work(arena's path, worker's index). The backend's connection ends after this one call. */
LOOP_HOST Datum bench_work(PG_FUNCTION_ARGS)
{
    static SnapshotData snapshot = {.snapshot_type = SNAPSHOT_MVCC};
    static RelationData relation;
    const char *path = text_to_cstring(PG_GETARG_TEXT_PP(0));
    int fd = open(path, O_RDWR | O_CLOEXEC);
    struct bench_arena *arena =
        fd < 0 ? MAP_FAILED : mmap(NULL, sizeof *arena, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (arena == MAP_FAILED)
        elog(ERROR, "cannot map %s: %m", path);
    close(fd);

    const struct bench_worker worker = bench_worker_in(arena, path, PG_GETARG_UINT32(1));
    switch (worker.job.loop) {
    case LOOP_EXTENSION:
        relation.rd_lockInfo.lockRelId.dbId = MyDatabaseId;
        loop_extension(&extender, &relation, &worker);
        break;
    case LOOP_DEADLOCK:
        loop_deadlock(&backend_locker, NULL, &worker, lock_unless_victim);
        break;
    case LOOP_SNAPSHOTS:
        loop_snapshots(&snapshotter, &snapshot, &worker, atomic_load(&arena->argument));
        break;
    case LOOP_FORGET:
        loop_forget(&bookkeeper, NULL, &worker);
        break;
    default:
        loop_any(&backend_locker, &worker);
    }
    PG_RETURN_VOID();
}

#endif
