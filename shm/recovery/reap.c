#include "shm/recovery/reap.h"

#include "shm/cluster/petition.h"
#include "shm/cluster/tenure.h"
#include "shm/core/chunk.h"
#include "shm/lock/bucket.h"
#include "shm/lock/extension.h"
#include "shm/lock/lock.h"
#include "shm/lock/mark.h"
#include "shm/lock/nest.h"
#include "shm/semaphore/bucket.h"
#include "shm/semaphore/peek.h"
#include "shm/semaphore/semaphore.h"
#include "shm/xid/horizon.h"
#include "shm/xid/xid.h"

enum {
    LATCH_TIMEOUT_MS = 2
};

/* One call's work on one slot. */
struct reaping {
    struct reap_workspace *workspace;
    const struct table *table;
    uint32_t slot;
    struct reap_progress *progress;
    struct slice *slice;
    bool may_mark;
    uint32_t spared; /* a record that must be left alone, or 0 */
};

/* Whether a request still waits, and nobody has meant to wake its session. */
static bool waits_undisturbed(const struct table *table, uint32_t index)
{
    struct semaphore_member member;
    struct record_copy record;

    if (record_peek(table, index, &record))
        return record.state == RECORD_WAITING && !record.woken;
    return semaphore_peek_waiter(table, index, &member) && !member.is_woken;
}

/*
 * A session may have granted a lock, and died before it woke the waiter. Wakes every waiter whose
 * request has a result, or that should come for its lock.
 */
static void wake_stranded(const struct table *table)
{
    uint32_t used = table_slots_used(table);

    for (uint32_t i = FIRST_CLIENT_SLOT; i < used; i++) {
        struct slot *slot = &table->slots[i];
        uint32_t index;

        if (GET(slot->wait_serial) % 2 == 0)
            continue;
        index = GET(slot->wait_record);
        if (index != 0 && !waits_undisturbed(table, index))
            slot_wake(slot);
    }
}

/* A bucket's word, less the flags that others set. It stays the same while one owner is inside. */
static uint64_t latch_signature(const struct table *table, uint32_t bucket)
{
    return GET(*table_bucket(table, bucket)) & ~(BUCKET_SLEEPERS | BUCKET_RECHECK);
}

/*
 * Waits briefly for a latch, but only once for an owner that stays inside. Otherwise one stopped
 * process would cost that wait for every dead session with a record there, at every try.
 */
static bool enter(const struct reaping *reaping, struct latch *latch, uint32_t bucket)
{
    const struct table *table = reaping->table;
    uint64_t *stuck = reaping->workspace->stuck;
    uint64_t signature = latch_signature(table, bucket);
    uint32_t owner = signature & BUCKET_OWNER;
    bool is_stuck = owner != 0 && signature == stuck[owner % STUCK_LATCHES];
    struct deadline deadline = {.timeout_ms = is_stuck ? 0 : LATCH_TIMEOUT_MS};

    if (any_bucket_enter(latch, reaping->workspace->agent, bucket, &deadline) == LATCH_TAKEN)
        return true;
    signature = latch_signature(table, bucket);
    stuck[(signature & BUCKET_OWNER) % STUCK_LATCHES] = signature;
    reaping->progress->stuck_bucket = bucket;
    reaping->progress->stuck_signature = signature & BUCKET_OWNER ? signature : 0;
    return false;
}

bool reap_is_stuck(const struct table *table, const struct reap_progress *progress)
{
    return progress->stuck_signature != 0 &&
           progress->stuck_signature == latch_signature(table, progress->stuck_bucket);
}

static bool is_held(const struct record *record)
{
    uint8_t state = GET(record->state);

    return state == RECORD_GRANTED || state == RECORD_FAST;
}

/*
 * Whether the key must be marked before a dead session's hold is released. That depends on the
 * session's other modes too, since otherwise:
 *
 *   1. the session holds the key in two modes, and only one hold is robust;
 *   2. we release the other, and so grant a request that the robust one does not block;
 *   3. we mark the key, too late for that request.
 *
 * A hold that blocks all that this one blocks can wait for its turn. That spares us the lists of
 * the weak modes, which may be long, when a weak mode is released.
 */
static bool needs_mark(const struct queue *queue, const struct record *hold, uint32_t slot)
{
    unsigned mode = record_mode(queue->latch, hold);

    if (mode == MODE_MARK || GET(hold->robust))
        return true;
    /* Only a mode that conflicts with share is ever robust. */
    for (unsigned modes = queue->modes & mode_conflicts(MODE_SHARE); modes != 0;
         modes &= modes - 1) {
        unsigned other = mode_lowest(modes);

        if ((mode_conflicts(mode) & ~mode_conflicts(other)) &&
            mark_has_robust_hold(queue, other, slot))
            return true;
    }
    return false;
}

/* Gives a hold's key a mark of the mark store's, if it needs one. False if there is no room. */
static bool mark_if_needed(const struct reaping *reaping, struct latch *latch,
                           const struct record *hold)
{
    struct queue queue;
    uint32_t mark;

    queue_of_record(&queue, latch, hold);
    if (!needs_mark(&queue, hold, reaping->slot))
        return true;
    for (mark = queue.first[MODE_MARK]; mark != 0; mark = GET(latch_record(latch, mark)->next))
        if (GET(latch_record(latch, mark)->slot) == MARK_STORE_SLOT)
            return true;
    reaping->slice->work += WORK_MARK;
    mark = mark_store_prepare(reaping->workspace->mark_store, hold);
    if (mark != 0)
        mark_link(&queue, mark);
    return mark != 0;
}

static enum reap_result drop_permit(const struct reaping *reaping, uint32_t index, struct key key)
{
    uint32_t bucket = semaphore_bucket_of(reaping->table, key);
    struct latch latch;

    if (bucket >= table_buckets_used(reaping->table)) {
        table_retire(reaping->table, RETIRED_INCONSISTENT);
        return REAP_LATCHED;
    }
    if (!enter(reaping, &latch, bucket))
        return REAP_LATCHED;
    semaphore_release_locked(&latch, index);
    semaphore_leave(&latch);
    return REAP_DONE;
}

static enum reap_result drop_record(const struct reaping *reaping, uint32_t index)
{
    const struct table *table = reaping->table;
    struct record *record = &table->records[index];
    enum reap_result result = REAP_DONE;
    struct latch latch;
    struct key key;

    reaping->slice->work += WORK_READ_RECORD;
    if (record_is_free(record))
        return REAP_DONE;
    key = record_key(record);
    reaping->slice->work += WORK_RELEASE + name_cell_count(key_name_length(key)) * WORK_NAME_CELL;
    if (record_is_of_semaphore(record))
        return drop_permit(reaping, index, key);
    if (index == reaping->spared || !enter(reaping, &latch, key_bucket(table, key)))
        return REAP_LATCHED;
    if (reaping->may_mark && is_held(record) && !mark_if_needed(reaping, &latch, record)) {
        result = REAP_NO_ROOM;
    } else {
        /* It may have died just before linking this, or just after unlinking it. */
        if (GET(record->state) != RECORD_FREE &&
            latch.bucket == GET(table->slots[reaping->slot].bucket))
            SET(record->state, RECORD_CANCELED);
        lock_release_locked(&latch, index);
    }
    bucket_leave(&latch);
    if (key_is_cluster(key))
        tenure_report_release(table, key);
    return result;
}

/*
 * Withdraws a dead session's request, even if it has been granted since: the session never knew. A
 * request for several permits has a record for each, and any of them may have been linked.
 */
static enum reap_result drop_request(const struct reaping *reaping, uint32_t index)
{
    const struct table *table = reaping->table;
    enum reap_result result = REAP_DONE;

    for (uint32_t left = PERMIT_LIMIT;
         left > 0 && result == REAP_DONE &&
         chunk_owner(&table->record_pool, index / CHUNK_RECORDS) == reaping->slot;
         left--) {
        const struct record *record = &table->records[index];

        result = drop_record(reaping, index);
        index = record_is_of_semaphore(record) ? GET(semaphore_record(record)->sibling) : 0;
    }
    return result;
}

static void stop_trimming(const struct table *table, uint32_t slot)
{
    atomic_compare_exchange_strong(&table->header->xids.trimmer, &slot, 0);
}

static bool has_latch(const struct table *table, uint32_t slot)
{
    uint32_t bucket = GET(table->slots[slot].bucket);

    return bucket < table_buckets_used(table) &&
           (atomic_load(table_bucket(table, bucket)) & BUCKET_OWNER) == slot;
}

static void mark_dead(const struct table *table, uint32_t index)
{
    struct slot *slot = &table->slots[index];
    uint32_t live = SLOT_LIVE;

    atomic_store(&slot->active_id, 0);
    if (atomic_compare_exchange_strong(&slot->state, &live, SLOT_DEAD) &&
        index >= FIRST_CLIENT_SLOT)
        atomic_fetch_add(&table->header->reaped, 1);
    SET(slot->suspect, 0);
}

enum reap_result reap_waits(struct reap_workspace *workspace, uint32_t index,
                            struct reap_progress *progress)
{
    const struct table *table = workspace->agent->table;
    struct slot *slot = &table->slots[index];
    struct slice slice = {0};
    struct reaping reaping = {workspace, table, index, progress, &slice, false, 0};
    uint32_t extension = GET(slot->extension) - 1;
    uint32_t request = GET(slot->wait_record);
    enum reap_result result;
    struct latch latch;

    mark_dead(table, index);
    if (has_latch(table, index) &&
        enter(&reaping, &latch, GET(slot->bucket) % table_bucket_limit(table)))
        any_bucket_leave(&latch);
    result = drop_request(&reaping, request);
    petition_end(table, index);
    if (extension < table->geometry.relext_slots) {
        if (GET(slot->wait_serial) % 2 == 1)
            extension_release(table, extension, index);
        extension_leave(table, extension, index);
    }
    stop_trimming(table, index);
    if (xid_reap_snapshots(workspace->agent, index))
        horizon_trim(workspace->agent);
    if (GET(slot->state) == SLOT_DEAD)
        wake_stranded(table);
    return has_latch(table, index) ? REAP_LATCHED : result;
}

/* Releases the records of one chunk, and returns the worst result. */
static enum reap_result drop_chunk(const struct reaping *reaping, uint32_t chunk)
{
    enum reap_result result = REAP_DONE;

    /* One that is not ready has no records yet, and neither has one that the daemon owned. */
    if (reaping->slot < FIRST_CLIENT_SLOT ||
        chunk_owner(&reaping->table->record_pool, chunk) != reaping->slot)
        return REAP_DONE;
    for (uint32_t index = chunk * CHUNK_RECORDS; index < (chunk + 1) * CHUNK_RECORDS; index++) {
        enum reap_result dropped = drop_record(reaping, index);

        if (dropped > result)
            result = dropped;
    }
    return result;
}

/*
 * Goes on with a pass over the slot's records, and says whether it reached the end. Each chunk is
 * given back once it is empty, so a later pass, even another daemon's, reads only the others.
 */
static bool drop_records(const struct reaping *reaping)
{
    const struct table *table = reaping->table;
    const struct chunk_pool *pool = &table->record_pool;
    struct reap_progress *progress = reaping->progress;
    struct mark_store *mark_store = reaping->workspace->mark_store;
    uint32_t chunk;

    while ((chunk = chunk_next_owned(table, pool, reaping->slot, progress->cursor)) != 0) {
        enum reap_result result;

        if (progress->awaits_collection) {
            mark_store_collect(mark_store, reaping->slice);
            progress->awaits_collection = mark_store_is_collecting(mark_store);
        }
        if (slice_is_over(reaping->slice))
            return false;
        if (progress->awaits_collection)
            continue;
        result = drop_chunk(reaping, chunk);
        if (table_is_retired(table))
            return false;
        if (result == REAP_NO_ROOM && !progress->has_collected) {
            /* Cleared marks may be taking up the room. */
            mark_store_request_collection(mark_store);
            progress->awaits_collection = progress->has_collected = true;
            continue;
        }
        if (result == REAP_DONE)
            chunk_run_add(&progress->run, table, pool, chunk, reaping->slice);
        else if (result > progress->worst)
            progress->worst = result;
        progress->cursor = chunk;
    }
    chunk_run_release(&progress->run, table, pool, reaping->slice);
    progress->cursor = 0;
    return true;
}

/* Goes on giving back a slot's chunks unread, and says whether it reached the end. */
static bool drop_chunks(const struct table *table, const struct chunk_pool *pool, uint32_t slot,
                        struct reap_progress *progress, struct slice *slice)
{
    while ((progress->cursor = chunk_next_owned(table, pool, slot, progress->cursor)) != 0) {
        chunk_run_add(&progress->run, table, pool, progress->cursor, slice);
        if (slice_is_over(slice))
            return false;
    }
    chunk_run_release(&progress->run, table, pool, slice);
    return true;
}

/* Whether a live session may be about to take over a latch that it saw the slot hold. */
static bool is_suspected(const struct table *table, uint32_t slot)
{
    uint32_t used = table_slots_used(table);

    atomic_thread_fence(memory_order_seq_cst); /* pairs with the store in take_over */
    for (uint32_t i = FIRST_DAEMON_SLOT; i < used; i++)
        if (ACQUIRE(table->slots[i].suspect) == slot && GET(table->slots[i].state) == SLOT_LIVE)
            return true;
    return false;
}

/* Goes on with a pass that finishes the slot's transaction id and releases all that it holds. */
static enum reap_result drop_holds(const struct reaping *reaping)
{
    const struct agent *agent = reaping->workspace->agent;
    struct reap_progress *progress = reaping->progress;
    uint32_t extension = GET(reaping->table->slots[reaping->slot].extension) - 1;
    bool held_horizon = xid_reap(agent, reaping->slot);
    enum reap_result result = REAP_UNFINISHED;

    if (extension < reaping->table->geometry.relext_slots)
        extension_release(reaping->table, extension, reaping->slot);
    if (drop_records(reaping)) {
        result = progress->worst;
        progress->worst = REAP_DONE;
        progress->has_collected = false;
    }
    if (held_horizon)
        horizon_trim(agent);
    return result;
}

enum reap_result reap_holds_early(struct reap_workspace *workspace, uint32_t index,
                                  struct reap_progress *progress, struct slice *slice)
{
    const struct table *table = workspace->agent->table;
    /* The request is left to reap_waits, since one that was granted late must leave no mark. */
    uint32_t request = GET(table->slots[index].wait_record);
    struct reaping reaping = {workspace, table, index, progress, slice, true, request};
    enum reap_result result = drop_holds(&reaping);

    return result == REAP_DONE ? REAP_LATCHED : result;
}

enum reap_result reap_holds(struct reap_workspace *workspace, uint32_t index,
                            struct reap_progress *progress, struct slice *slice)
{
    const struct table *table = workspace->agent->table;
    struct reaping reaping = {workspace, table, index, progress, slice, true, 0};

    if (!progress->holds_nothing) {
        enum reap_result result = drop_holds(&reaping);

        if (result != REAP_DONE)
            return result;
        progress->holds_nothing = true;
    }
    if (!drop_chunks(table, &table->name_pool, index, progress, slice))
        return REAP_UNFINISHED;
    if (GET(table->slots[index].state) == SLOT_DEAD && is_suspected(table, index))
        return REAP_LATCHED;
    nest_pass_children(table, index);
    slot_free(table, index);
    return REAP_DONE;
}

bool reap_idle_daemon_slot(const struct table *table, uint32_t index)
{
    struct slice whole = {.least_work = UINT64_MAX};
    struct reap_progress progress = {0};

    mark_dead(table, index);
    if (has_latch(table, index) || is_suspected(table, index))
        return false;
    stop_trimming(table, index);
    xid_unpin(&table->slots[index]);
    wake_stranded(table);
    drop_chunks(table, &table->record_pool, index, &progress, &whole);
    drop_chunks(table, &table->name_pool, index, &progress, &whole);
    slot_free(table, index);
    return true;
}
