#include "tests/sweep/operations.h"

#include "client/pool/pool.h"
#include "shm/core/chunk.h"
#include "shm/lock/ancestor.h"
#include "shm/lock/bucket.h"
#include "shm/lock/extension.h"
#include "shm/lock/grant.h"
#include "shm/lock/late.h"
#include "shm/lock/lock.h"
#include "shm/lock/mark.h"
#include "shm/lock/move.h"
#include "shm/lock/wait.h"
#include "shm/xid/cut.h"
#include "shm/xid/horizon.h"
#include "tests/sweep/pace.h"

#include <poll.h>
#include <sys/mman.h>

#define REACHES(function) .reaches = (void (*)(void))(function)

enum {
    TIMEOUT_MS = 100,
    HOUR_MS = 3600000,
    CROWD = 28, /* with the stage's sessions, enough for prefault_enter */
    /* A session with two chunks of records gives one back when it holds fewer locks than this. */
    LEAST_FOR_TWO_CHUNKS = CHUNK_RECORDS * 4 / 5 + 1,
};

const struct operation *operation;
hf_session *victim;

void victim_connect(void)
{
    hf_options options = {.size = sizeof options,
                          .label = "victim",
                          .parent = operation->tie != AS_STRANGER ? stage.first_holder : NULL,
                          .flags = operation->tie == AS_DETACHED_CHILD ? HF_DETACHED : 0};

    stage.ledger->is_nested = operation->tie == AS_CHILD;
    ASSERT_OK(hf_open(&options, &victim));
}

static void disconnect(void)
{
    stage.ledger->modes[PARTY_VICTIM] = 0;
    hf_disconnect(victim);
    victim = NULL;
}

static void lock(void)
{
    bool is_robust = operation->flags & HF_ROBUST;

    stage.ledger->is_robust = is_robust ? MAYBE : NO;
    hf_status status = party_lock(PARTY_VICTIM, victim, operation->mode, operation->flags,
                                  operation->refusal == HF_TIMEOUT ? TIMEOUT_MS
                                  : operation->refusal == HF_BUSY  ? 0
                                                                   : HF_FOREVER);
    stage.ledger->is_robust = is_robust ? YES : NO;
    if (status != HF_OK)
        ASSERT_STATUS(status, operation->refusal);
}

static void unlock(void)
{
    stage.ledger->is_robust = stage.ledger->is_robust != NO ? MAYBE : NO;
    party_unlock(PARTY_VICTIM, victim, operation->mode);
    stage.ledger->is_robust = NO;
}

static void lock_and_unlock(void)
{
    lock();
    unlock();
}

static void cancel(void)
{
    hf_cancel(victim);
}

static void lock_async(void)
{
    hf_status status = hf_lock(victim, stage.key, operation->mode, HF_ASYNC, HF_FOREVER);

    give_cue();
    while (status == HF_PENDING) {
        poll(&(struct pollfd){.fd = hf_fd(victim), .events = POLLIN}, 1, -1);
        status = hf_finish(victim);
    }
    ASSERT_OK(status);
    party_granted(PARTY_VICTIM, operation->mode);
}

/* Names sort first, so it times out holding one, and lets that go again. */
static void lock_many(void)
{
    hf_key keys[] = {stage.key, hf_name("first")};
    hf_status status = hf_lock_many(victim, keys, COUNT_OF(keys), HF_EXCLUSIVE, 0, TIMEOUT_MS);

    if (status != HF_OK)
        ASSERT_STATUS(status, HF_TIMEOUT);
}

/* So that the next lock finds an entry, and room for a name. */
static void warm_up(void)
{
    ASSERT_OK(hf_lock(victim, hf_name("warm"), HF_EXCLUSIVE, 0, HF_FOREVER));
    ASSERT_OK(hf_unlock(victim, hf_name("warm"), HF_EXCLUSIVE, 0));
}

static void fill_own_chunk(void)
{
    for (uint32_t i = 0; i < CHUNK_RECORDS; i++)
        ASSERT_OK(hf_lock(victim, hf_page(9, 9, i), HF_EXCLUSIVE, 0, HF_FOREVER));
}

static void cache_own_chunk(void)
{
    for (uint32_t i = 0; i < CHUNK_RECORDS; i++) {
        ASSERT_OK(hf_lock(victim, hf_relation(9, i), HF_ACCESS_SHARE, 0, HF_FOREVER));
        ASSERT_OK(hf_unlock(victim, hf_relation(9, i), HF_ACCESS_SHARE, 0));
    }
}

static void unlock_a_filler(void)
{
    static uint32_t next;

    ASSERT_OK(hf_unlock(victim, hf_page(9, 9, next++), HF_EXCLUSIVE, 0));
}

/* The stage's lock is alone in a second chunk, which the next unlock gives back. */
static void lock_beyond_own_records(void)
{
    fill_own_chunk();
    lock();
    while (victim->pool.held > LEAST_FOR_TWO_CHUNKS)
        unlock_a_filler();
}

/* Each of these fills a chunk of name cells. */
static hf_key long_name(char first)
{
    static char bytes[CHUNK_NAME_CELLS * NAME_CELL_BYTES];

    bytes[0] = first;
    return hf_bytes(bytes, sizeof bytes);
}

/* A session may keep two chunks of names here. The stage's name is alone in a third. */
static void lock_beyond_own_names(void)
{
    ASSERT_OK(hf_lock(victim, long_name('a'), HF_EXCLUSIVE, 0, HF_FOREVER));
    ASSERT_OK(hf_lock(victim, long_name('b'), HF_EXCLUSIVE, 0, HF_FOREVER));
    lock();
    ASSERT_OK(hf_unlock(victim, long_name('a'), HF_EXCLUSIVE, 0));
}

static void unlock_long_name(void)
{
    ASSERT_OK(hf_unlock(victim, long_name('b'), HF_EXCLUSIVE, 0));
}

/* A second session of the victim's process, which joins a queue and never runs again. */
static hf_session *connect_silent(void)
{
    hf_session *silent;

    ASSERT_OK(hf_connect(NULL, "silent", &silent));
    warm_up();
    return silent;
}

static struct record *queue_silently(hf_session *silent)
{
    struct lock_request request = {.bucket = bucket_of(silent, stage.key), .may_wait = true};
    struct deadline deadline = {.timeout_ms = WAIT_LIMIT_MS};
    struct blocker blocker;

    ASSERT_OK(pool_prepare(silent, 0));
    request.record = pool_take(silent, key_from_numbers(stage.key), HF_EXCLUSIVE)->record;
    REQUIRE(lock_request(&silent->agent, &request, &deadline, &blocker) == LOCK_QUEUED);
    silent->agent.slot->asleep = 1;
    silent->agent.slot->ran_ms -= HOUR_MS;
    return &silent->table.records[request.record];
}

static void leave_skipped_waiter(void)
{
    queue_silently(connect_silent())->woken = WAKE_SKIPPED;
}

/*
 * The victim has mapped the holder's record, and learns of the waiter's only under the latch. That
 * is in another run of pages, since each session in between has a chunk of its own.
 */
static void leave_unmapped_waiter(void)
{
    hf_session *idle;

    for (int i = 0; i < CROWD; i++)
        ASSERT_OK(hf_connect(NULL, "idle", &idle));
    hf_session *silent = connect_silent();

    ASSERT_STATUS(party_lock(PARTY_VICTIM, victim, operation->mode, 0, 0), HF_BUSY);
    queue_silently(silent)->woken = WAKE_SKIPPED;
    /* Records are mapped only if a wait began in the last second, and the tracer may be slower. */
    silent->agent.slot->wait_since_ns += HOUR_MS * MILLISECOND_NS;
}

static void leave_late_waiter(void)
{
    hf_session *silent = connect_silent();

    lock();
    struct record *waiter = queue_silently(silent);
    unlock();
    waiter->overtakes = MAX_OVERTAKES_LIMIT;
    waiter->woken_ms -= HOUR_MS;
}

static void leave_late_successor(void)
{
    hf_session *silent = connect_silent();
    uint32_t index = extension_of_key(&silent->table, key_from_numbers(stage.key).key);

    silent->agent.slot->extension = index + 1;
    wait_begin(&silent->agent, false, clock_now_ns() - HOUR_MS * MILLISECOND_NS);
    extension_join(&silent->table, index, silent->agent.index);
    for (uint32_t i = 0; i < silent->table.header->tunables.max_overtakes; i++)
        lock_and_unlock();
}

static void mark_abandoned(void)
{
    stage.ledger->is_marked = MAYBE;
    ASSERT_OK(hf_mark_abandoned(victim, stage.key));
    stage.ledger->is_marked = YES;
}

static void mark_consistent(void)
{
    stage.ledger->is_marked = MAYBE;
    ASSERT_OK(hf_mark_consistent(victim, stage.key));
    stage.ledger->is_marked = NO;
}

static hf_xid begin_with_id(void)
{
    hf_xid id;

    ASSERT_OK(hf_begin(victim));
    ASSERT_OK(hf_xid_assign(victim, &id));
    return id;
}

static void assign_id(void)
{
    hf_xid id = begin_with_id();
    size_t at = 0;

    while (stage.ledger->ids[at] != 0)
        at++;
    stage.ledger->ids[at] = id;
}

static void assign_two_ids(void)
{
    assign_id();
    assign_id();
}

static void commit(void)
{
    stage.ledger->modes[PARTY_VICTIM] = 0;
    stage.ledger->is_committed = stage.ledger->ids[0] != 0 ? MAYBE : NO;
    ASSERT_OK(hf_commit(victim));
    stage.ledger->is_committed = stage.ledger->ids[0] != 0 ? YES : NO;
}

static void begin_with_locks(void)
{
    ASSERT_OK(hf_begin(victim));
    lock();
    ASSERT_OK(hf_lock(victim, hf_name("named"), HF_EXCLUSIVE, 0, HF_FOREVER));
    ASSERT_OK(hf_lock(victim, hf_relation(9, 9), HF_ROW_EXCLUSIVE, 0, HF_FOREVER));
}

static void begin_with_family(void)
{
    assign_two_ids();
    ASSERT_OK(hf_commit(victim));
    begin_with_locks();
    ASSERT_OK(hf_commit(victim));
}

static hf_xid doomed_id;

static void begin_with_savepoint(void)
{
    assign_id();
    doomed_id = begin_with_id();
}

static void abort_savepoint(void)
{
    ASSERT_OK(hf_abort(victim));
    stage.ledger->aborted_id = doomed_id;
}

static void use_last_id(void)
{
    begin_with_id();
    ASSERT_OK(hf_commit(victim));
}

static void snapshot(void)
{
    hf_snapshot *taken;

    ASSERT_OK(hf_snapshot_take(victim, &taken));
    REQUIRE(hf_snapshot_visible(taken, stage.ledger->ids[0]) == HF_VISIBLE);
    hf_snapshot_release(taken);
}

#define X HF_EXCLUSIVE
#define S HF_SHARE

/* clang-format off */
const struct operation operations[] = {
    {"connect", .holders = {X}, .is_unconnected = true, .run = victim_connect,
     REACHES(table_attach_closed)},
    {"disconnect", BY_NAME, .held = X, .prepare = assign_id, .waiters = {{X}}, .run = disconnect,
     REACHES(chunks_release)},

    {"lock and unlock, free", .prepare = warm_up, .run = lock_and_unlock, .mode = X},
    {"lock and unlock, named", BY_NAME, .prepare = warm_up, .run = lock_and_unlock, .mode = X},
    {"lock and unlock, shared", BY_NAME, .holders = {HF_ROW_SHARE, HF_ACCESS_SHARE},
     .prepare = warm_up, .run = lock_and_unlock, .mode = HF_SHARE_UPDATE_EXCLUSIVE,
     REACHES(lock_release)},
    {"lock, busy", .holders = {X}, .prepare = warm_up, .run = lock, .mode = X, .refusal = HF_BUSY},
    {"lock, contended", .holders = {X}, .prepare = warm_up, .run = lock, .mode = X,
     REACHES(wait_end), .behind = {X}},
    {"unlock, waking a waiter", .held = X, .waiters = {{X}, {X}}, .run = unlock, .mode = X,
     REACHES(slot_wake)},
    {"unlock, granting several", .held = X, .waiters = {{S, HF_ASYNC}, {HF_ROW_SHARE}, {S}},
     .run = unlock, .mode = X, REACHES(slot_wake)},
    {"skipping a late waiter", .prepare = leave_late_waiter, .run = lock_and_unlock, .mode = X,
     REACHES(late_skip_waiters)},
    {"granting itself past a skipped waiter", .holders = {X}, .prepare = leave_skipped_waiter,
     .run = lock, .mode = X, REACHES(queue_move_waiter), .behind = {X}},
    {"mapping a waiter's record", .holders = {X}, .prepare = leave_unmapped_waiter, .run = lock,
     .mode = X, .refusal = HF_BUSY, REACHES(madvise)},
    {"timeout", .holders = {S}, .prepare = warm_up, .run = lock, .mode = X, .refusal = HF_TIMEOUT,
     REACHES(lock_withdraw), .behind = {S}},
    {"cancel", .holders = {X}, .held = HF_ACCESS_SHARE, .prepare = cancel, .waiters = {{X}},
     .run = lock, .mode = X, .refusal = HF_CANCELED, REACHES(lock_withdraw)},
    {"async", .holders = {X}, .prepare = warm_up, .run = lock_async, .mode = X, REACHES(wait_end),
     .behind = {X}},
    {"lock_many, undone", .holders = {X}, .prepare = warm_up, .run = lock_many,
     .refusal = HF_TIMEOUT, REACHES(lock_withdraw)},
    {"holder overtakes the queue", .held = S, .waiters = {{X}}, .run = lock, .mode = HF_ROW_SHARE,
     REACHES(queue_add_holder)},
    {"holder jumps into the queue", .holders = {HF_ROW_EXCLUSIVE}, .held = HF_ACCESS_SHARE,
     .waiters = {{S}, {HF_ACCESS_EXCLUSIVE}}, .run = lock, .mode = S, .refusal = HF_TIMEOUT,
     REACHES(queue_add_waiter)},
    {"second upgrader", .held = S, .waiter_holds = S, .waiters = {{X}}, .run = lock, .mode = X,
     .refusal = HF_DEADLOCK, REACHES(upgrade_note_post)},
    {"taking over a dead latch", .holders = {HF_ROW_SHARE}, .prepare = warm_up, .waiters = {{X}},
     .has_dead_latch = true, .run = lock, .mode = HF_ACCESS_SHARE, REACHES(bucket_repair)},

    {"nested, connect", .holders = {X}, .tie = AS_CHILD, .is_unconnected = true,
     .run = victim_connect, REACHES(table_attach_closed)},
    {"nested, beside its parent", .holders = {X}, .tie = AS_CHILD, .prepare = warm_up,
     .waiters = {{X}}, .run = lock_and_unlock, .mode = X, .flags = HF_ROBUST,
     REACHES(ancestor_precedence)},
    {"nested, queueing ahead", .holders = {S, S}, .tie = AS_CHILD, .prepare = warm_up,
     .waiters = {{X}}, .run = lock, .mode = X, REACHES(ancestor_poll_time)},
    {"nested, detached and overtaking late", .holders = {HF_ROW_SHARE, HF_ROW_EXCLUSIVE},
     .tie = AS_DETACHED_CHILD, .prepare = warm_up, .waiters = {{X}}, .run = lock, .mode = S,
     REACHES(ancestor_allows_grant)},

    {"fast path, caching", BY_RELATION, .holders = {HF_ROW_EXCLUSIVE}, .prepare = warm_up,
     .run = lock_and_unlock, .mode = HF_ROW_EXCLUSIVE},
    {"fast path, retaking", BY_RELATION, .prepare = lock_and_unlock, .run = lock_and_unlock,
     .mode = HF_ROW_EXCLUSIVE},
    {"closing cached lists", BY_RELATION, .cached = HF_ROW_EXCLUSIVE,
     .holders = {HF_ACCESS_SHARE, HF_ROW_EXCLUSIVE}, .prepare = warm_up, .run = lock, .mode = S,
     .refusal = HF_BUSY, REACHES(queue_remove)},
    {"evicting cached locks", .prepare = cache_own_chunk, .run = lock, .mode = X},
    {"claiming a chunk", .prepare = fill_own_chunk, .run = lock, .mode = X, REACHES(chunks_claim)},
    {"giving a chunk back", .prepare = lock_beyond_own_records, .run = unlock, .mode = X,
     REACHES(chunks_release)},
    {"moving a hold", BY_NAME, .prepare = lock_beyond_own_records, .waiters = {{X}},
     .run = unlock_a_filler, .mode = X, .flags = HF_ROBUST, REACHES(move_record)},
    {"moving a name", BY_NAME, .prepare = lock_beyond_own_names, .waiters = {{X}},
     .run = unlock_long_name, .mode = X, .flags = HF_ROBUST, REACHES(move_name)},

    {"robust lock and unlock", BY_NAME, .prepare = warm_up, .run = lock_and_unlock, .mode = X,
     .flags = HF_ROBUST},
    {"marking abandoned", BY_NAME, .held = X, .run = mark_abandoned, REACHES(mark_set)},
    {"marking consistent", BY_NAME, .is_abandoned = true, .held = X, .run = mark_consistent,
     REACHES(queue_remove)},

    {"extension slot, free", .run = lock_and_unlock, .mode = EXTEND},
    {"extension slot, contended", .holders = {EXTEND}, .run = lock_and_unlock, .mode = EXTEND,
     REACHES(extension_join), .behind = {EXTEND}},
    {"extension slot, timeout", .holders = {EXTEND}, .run = lock, .mode = EXTEND,
     .refusal = HF_TIMEOUT, REACHES(extension_leave), .behind = {EXTEND}},
    {"extension slot, skipping a late successor", .prepare = leave_late_successor, .run = lock_and_unlock,
     .mode = EXTEND, REACHES(extension_skip_late)},

    {"commit", .prepare = begin_with_locks, .waiters = {{X}}, .run = commit, .mode = X},
    {"assigning an id", .prepare = warm_up, .run = assign_id, REACHES(xid_assign)},
    {"assigning an inner id", .prepare = assign_id, .run = assign_id, REACHES(xid_assign_inner)},
    {"committing ids", .prepare = begin_with_family, .waiters = {{X}}, .run = commit, .mode = X,
     REACHES(xid_finish)},
    {"aborting an inner id", .prepare = begin_with_savepoint, .run = abort_savepoint,
     REACHES(xid_abort_inner)},
    {"trimming the history", .is_at_history_end = true, .prepare = use_last_id, .run = assign_id,
     REACHES(table_unback)},
    {"snapshot", .prepare = assign_two_ids, .run = snapshot, REACHES(xid_cut)},
};
/* clang-format on */
