/* holdfast as a peer, through the public header and the shared library. */
#include "bench/crossover.h"
#include "bench/harness/lockers.h"
#include "bench/harness/memory.h"
#include "bench/loops/all.h"
#include "bench/loops/permits.h"
#include "bench/loops/resources.h"
#include "bench/loops/snapshots.h"
#include "bench/peers/peers.h"

enum {
    /* After the old snapshot has gone, the writer goes on for ten seconds' worth of its hour. */
    AFTERWARDS_DIVISOR = 360,
};

static inline void extend_lock(void *client, struct lock_key key, enum lock_mode mode)
{
    (void)mode;
    holdfast_check(client, hf_extend_lock(client, holdfast_own_key(key), 0, HF_FOREVER));
}

static inline void extend_unlock(void *client, struct lock_key key, enum lock_mode mode)
{
    (void)mode;
    holdfast_check(client, hf_extend_unlock(client, holdfast_own_key(key)));
}

static const struct locker extender = {
    .key = holdfast_key,
    .lock = extend_lock,
    .unlock = extend_unlock,
};

struct permit_holder {
    hf_session *session;
    uint32_t permit;
};

static inline void permit_take(void *client, struct lock_key key, enum lock_mode mode)
{
    struct permit_holder *holder = client;

    (void)mode;
    holdfast_check(holder->session,
                   hf_sem_acquire(holder->session, holdfast_own_key(key), BENCH_PERMITS, 1,
                                  &holder->permit, 0, HF_FOREVER));
}

static inline void permit_give(void *client, struct lock_key key, enum lock_mode mode)
{
    const struct permit_holder *holder = client;

    (void)mode;
    holdfast_check(holder->session,
                   hf_sem_release(holder->session, holdfast_own_key(key), holder->permit, 0));
}

static const struct locker permit_locker = {
    .key = holdfast_key,
    .lock = permit_take,
    .unlock = permit_give,
};

static bool lock_unless_victim(void *client, struct lock_key key)
{
    hf_status status = hf_lock(client, holdfast_own_key(key), HF_EXCLUSIVE, 0, HF_FOREVER);

    if (status != HF_DEADLOCK)
        holdfast_check(client, status);
    return status == HF_OK;
}

static inline hf_xid begin_with_id(hf_session *s)
{
    hf_xid xid = 0;

    holdfast_begin(s);
    holdfast_check(s, hf_xid_assign(s, &xid));
    return xid;
}

static inline void commit_ids(hf_session *s, uint64_t count)
{
    for (; count > 0; count--) {
        begin_with_id(s);
        holdfast_commit(s);
    }
}

struct sessions {
    hf_session *reader, *writer;
    hf_session **running;
    uint32_t running_count, oldest;
};

static inline void snapshot_outdate(void *client)
{
    commit_ids(((struct sessions *)client)->writer, 1);
}

static inline void snapshot_turn_over(void *client)
{
    struct sessions *sessions = client;
    hf_session *s = sessions->running[sessions->oldest++ % sessions->running_count];

    holdfast_commit(s);
    begin_with_id(s);
}

static inline void *snapshot_take(void *client)
{
    hf_session *s = ((struct sessions *)client)->reader;
    hf_snapshot *snapshot = NULL;

    holdfast_check(s, hf_snapshot_take(s, &snapshot));
    return snapshot;
}

static inline void snapshot_release(void *snapshot)
{
    hf_snapshot_release(snapshot);
}

static inline bool snapshot_running(void *snapshot, uint64_t id)
{
    return hf_snapshot_running(snapshot, id);
}

static const struct snapshotter snapshotter = {snapshot_outdate, snapshot_turn_over, snapshot_take,
                                               snapshot_release, snapshot_running};

static void measure_snapshots(struct sessions *sessions, const struct bench_worker *worker)
{
    hf_session *running[RUNNING_MAX];
    uint32_t count = worker->job.keys;
    hf_xid first = 0;

    for (uint32_t i = 0; i < count; i++) {
        running[i] = holdfast_open(worker);

        hf_xid xid = begin_with_id(running[i]);
        first = i ? first : xid;
        commit_ids(sessions->writer, 1);
    }
    loop_snapshots(&snapshotter,
                   &(struct sessions){sessions->reader, sessions->writer, running, count, 0},
                   worker, first);
    for (uint32_t i = 0; i < count; i++)
        hf_disconnect(running[i]);
}

/* The history cannot shrink while the snapshot lives, so it peaks at the end. */
static void measure_old_snapshot(struct sessions *sessions, const struct bench_worker *worker)
{
    hf_xid first = begin_with_id(sessions->writer);
    hf_snapshot *snapshot = snapshot_take(sessions);
    hf_xid_state state = HF_XID_RUNNING;

    holdfast_commit(sessions->writer);

    struct meter meter = meter_start(worker, 1);
    while (meter_next(&meter))
        commit_ids(sessions->writer, meter.batch);
    worker->arena->figures[FIGURE_PEAK_TABLE] = table_bytes(worker);

    holdfast_check(sessions->reader, hf_xid_status(sessions->reader, first, &state));
    if (state != HF_XID_COMMITTED || hf_snapshot_visible(snapshot, first) != HF_INVISIBLE)
        bench_fail("an id that the old snapshot saw running has been forgotten");
    hf_snapshot_release(snapshot);
    commit_ids(sessions->writer, meter.done / AFTERWARDS_DIVISOR);
    worker->arena->figures[FIGURE_FINAL_TABLE] = table_bytes(worker);
    meter_finish(&meter, worker);
}

static void release_resource(uint64_t value, bool commit, void *arg)
{
    (void)value, (void)commit, (void)arg;
    bench_fail("a forgotten resource was released");
}

static const hf_resource_kind resource_kind = {
    .name = "pin",
    .release = release_resource,
    .phase = HF_BEFORE_LOCKS,
};

static inline void owner_check(hf_status status)
{
    if (status != HF_OK)
        bench_fail("%s", hf_strerror(status));
}

static inline void *owner_create(void *client)
{
    hf_owner *owner = NULL;

    holdfast_check(client, hf_owner_create(hf_owner_current(client), "bench", &owner));
    return owner;
}

static inline void owner_remember(void *owner, uint64_t value)
{
    owner_check(hf_remember(owner, &resource_kind, value));
}

static inline void owner_forget(void *owner, uint64_t value)
{
    owner_check(hf_forget(owner, &resource_kind, value));
}

static inline void owner_end(void *owner)
{
    owner_check(hf_owner_end(owner, true));
}

static const struct bookkeeper bookkeeper = {owner_create, owner_remember, owner_forget, owner_end};

/* The tool itself, not the script that libtool puts in front of it. */
static void measure_command(const struct bench_worker *worker)
{
    static const char tool[] = BENCH_BUILD_DIR "/.libs/holdfast";

    setenv("LD_LIBRARY_PATH", BENCH_BUILD_DIR "/.libs", true);
    setenv("HOLDFAST_SOCKET", worker->address, true);
    loop_command(worker, (const char *[]){tool, "run", "bench", "true", NULL});
}

/* instructions.sh counts what runs inside the function of this name. */
static LOOP_HOST void holdfast_work(const struct bench_worker *worker)
{
    struct sessions sessions = {0};

    switch (worker->job.loop) {
    case LOOP_MEMORY:
        loop_memory(worker);
        break;
    case LOOP_CROSSOVER:
        loop_crossover(worker);
        break;
    case LOOP_COMMAND:
        measure_command(worker);
        break;
    case LOOP_EXTENSION:
        sessions.writer = holdfast_open(worker);
        loop_extension(&extender, sessions.writer, worker);
        break;
    case LOOP_PERMITS:
    case LOOP_SLEEPERS:
        sessions.writer = holdfast_open(worker);
        loop_permits(&permit_locker, &(struct permit_holder){.session = sessions.writer}, worker);
        break;
    case LOOP_PERMITS_BASE:
        sessions.writer = holdfast_open(worker);
        loop_permits(&holdfast_locker, sessions.writer, worker);
        break;
    case LOOP_DEADLOCK:
        sessions.writer = holdfast_open(worker);
        loop_deadlock(&holdfast_locker, sessions.writer, worker, lock_unless_victim);
        break;
    case LOOP_FORGET:
    case LOOP_FORGET_COPIES:
        sessions.writer = holdfast_open(worker);
        loop_forget(&bookkeeper, sessions.writer, worker);
        break;
    case LOOP_SNAPSHOTS:
        sessions =
            (struct sessions){.reader = holdfast_open(worker), .writer = holdfast_open(worker)};
        measure_snapshots(&sessions, worker);
        break;
    case LOOP_OLD_SNAPSHOT:
        sessions =
            (struct sessions){.reader = holdfast_open(worker), .writer = holdfast_open(worker)};
        measure_old_snapshot(&sessions, worker);
        break;
    default:
        loop_any_client(&holdfast_locker, worker);
    }
    hf_disconnect(sessions.reader);
    hf_disconnect(sessions.writer);
}

struct bench_peer holdfast_peer = {
    .name = "holdfast",
    .title = "holdfast",
    .start = holdfast_start,
    .work = holdfast_work,
    .version = PACKAGE_STRING,
};

struct bench_peer no_fast_path_peer = {
    .name = "no-fast-path",
    .title = "fast_path off",
    .setting = "fast_path=off",
    .start = holdfast_start,
    .work = holdfast_work,
};
