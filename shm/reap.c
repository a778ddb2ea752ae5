#include "shm/reap.h"

#include "shm/bucket.h"
#include "shm/chunk.h"
#include "shm/extension.h"
#include "shm/horizon.h"
#include "shm/lock.h"
#include "shm/mark.h"
#include "shm/peek.h"
#include "shm/xid.h"

enum {
    RELEASE_BATCH = 256
};

struct reaping {
    const struct agent *agent;
    struct keeper *keeper;
    const struct slot *dead;
    int64_t deadline_ns; /* for all latches together; a free one is taken even after it */
};

/*
 * The dead may have granted a lock or passed on an extension slot, and died before the wake-up.
 * Wakes every waiter that has news.
 */
static void wake_stranded(const struct table *table)
{
    uint32_t used = table_slots_used(table);

    for (uint32_t i = FIRST_CLIENT_SLOT; i < used; i++) {
        struct slot *slot = &table->slots[i];
        struct record_copy record;
        uint32_t index;

        if (GET(slot->wait_serial) % 2 == 0)
            continue;
        index = GET(slot->wait_record);
        if (index != 0 &&
            (!record_peek(table, index, &record) || record.state != RECORD_WAITING || record.woken))
            slot_wake(slot);
    }
}

/* Marks a robust holder's key abandoned, or takes over a session's own mark. */
static bool keep_mark(const struct reaping *reaping, struct latch *latch, struct record *record)
{
    struct queue queue;
    uint32_t mark;

    queue_of_record(&queue, latch, record);
    for (mark = queue.first[MODE_MARK]; mark != 0; mark = GET(latch_record(latch, mark)->next))
        if (GET(latch_record(latch, mark)->slot) == KEEPER_SLOT)
            return true;
    mark = keeper_prepare(reaping->keeper, reaping->agent, record);
    if (mark == 0)
        return false;
    mark_link(&queue, mark);
    atomic_fetch_add(&latch->table->header->marks, 1);
    return true;
}

static enum reap_result drop_record(const struct reaping *reaping, uint32_t index)
{
    const struct table *table = reaping->agent->table;
    struct record *record = &table->records[index];
    uint32_t bucket = key_bucket(table, record_key(record));
    enum reap_result result = REAP_DONE;
    struct latch latch;
    uint8_t state;

    if (record_is_free(record))
        return REAP_DONE;
    if (!bucket_enter_by(&latch, reaping->agent, bucket, reaping->deadline_ns))
        return REAP_LATCHED;
    state = GET(record->state);
    if ((state == RECORD_GRANTED || state == RECORD_FAST) && reaping->keeper != NULL &&
        (GET(record->robust) || GET(record->mode) == MODE_MARK)) {
        if (!keep_mark(reaping, &latch, record))
            result = REAP_NO_ROOM;
    } else if (state != RECORD_FREE && bucket == GET(reaping->dead->bucket)) {
        /* It may have died just before linking this, or just after unlinking it. */
        SET(record->state, RECORD_CANCELED);
    }
    if (result == REAP_DONE)
        lock_release_locked(&latch, index);
    bucket_leave(&latch);
    return result;
}

static void stop_trimming(const struct table *table, uint32_t slot)
{
    atomic_compare_exchange_strong(&table->header->xids.trimmer, &slot, 0);
}

static bool has_latch(const struct table *table, uint32_t slot)
{
    uint32_t bucket = GET(table->slots[slot].bucket);

    return bucket < table->bucket_count &&
           (atomic_load(&table->buckets[bucket]) & BUCKET_OWNER) == slot;
}

static void mark_dead(const struct table *table, uint32_t index)
{
    struct slot *slot = &table->slots[index];
    uint32_t live = SLOT_LIVE;

    atomic_store(&slot->permit, 0);
    if (atomic_compare_exchange_strong(&slot->state, &live, SLOT_DEAD) &&
        index >= FIRST_CLIENT_SLOT)
        atomic_fetch_add(&table->header->reaped, 1);
    SET(slot->suspect, 0);
}

enum reap_result reap_waits(const struct agent *agent, uint32_t index)
{
    const struct table *table = agent->table;
    struct slot *slot = &table->slots[index];
    struct reaping reaping = {.agent = agent, .dead = slot, .deadline_ns = brief_deadline()};
    uint32_t extension = GET(slot->extension) - 1;
    uint32_t request = GET(slot->wait_record);
    enum reap_result result = REAP_DONE;
    struct latch latch;

    mark_dead(table, index);
    if (has_latch(table, index) &&
        bucket_enter_by(&latch, agent, GET(slot->bucket) % table->bucket_count,
                        reaping.deadline_ns))
        bucket_leave(&latch);
    /* Even if it has been granted since, the session never knew. */
    if (request != 0 && pool_owner(&table->record_pool, request / CHUNK_RECORDS) == index)
        result = drop_record(&reaping, request);
    if (extension < table->geometry.relext_slots) {
        if (GET(slot->wait_serial) % 2 == 1)
            extension_release(table, extension, index);
        extension_leave(table, extension, index);
    }
    stop_trimming(table, index);
    if (GET(slot->state) == SLOT_DEAD)
        wake_stranded(table);
    return has_latch(table, index) ? REAP_LATCHED : result;
}

static enum reap_result drop_records(const struct reaping *reaping, uint32_t slot, uint32_t spared)
{
    const struct table *table = reaping->agent->table;
    const struct pool *pool = &table->record_pool;
    enum reap_result result = REAP_DONE;

    for (uint32_t chunk = 0; (chunk = chunk_next_owned(table, pool, slot, chunk)) != 0;) {
        for (uint32_t n = 0; n < CHUNK_RECORDS && pool_owner(pool, chunk) == slot; n++) {
            uint32_t index = chunk * CHUNK_RECORDS + n;
            enum reap_result dropped = index != spared ? drop_record(reaping, index) : REAP_DONE;

            if (dropped > result)
                result = dropped;
        }
        if (table_is_retired(table))
            return REAP_LATCHED;
    }
    return result;
}

static void drop_chunks(const struct table *table, const struct pool *pool, uint32_t slot)
{
    uint32_t chunks[RELEASE_BATCH];
    size_t count = 0;

    for (uint32_t chunk = 0; (chunk = chunk_next_owned(table, pool, slot, chunk)) != 0;) {
        chunks[count++] = chunk;
        if (count == RELEASE_BATCH) {
            chunks_release(table, pool, chunks, count);
            count = 0;
        }
    }
    chunks_release(table, pool, chunks, count);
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

/* Finishes a slot's transaction id, and releases all that it holds but one record, or 0. */
static enum reap_result drop_holds(const struct agent *agent, struct keeper *keeper, uint32_t index,
                                   uint32_t spared)
{
    const struct table *table = agent->table;
    struct slot *slot = &table->slots[index];
    struct reaping reaping = {agent, keeper, slot, brief_deadline()};
    uint32_t extension = GET(slot->extension) - 1;
    bool held_horizon = xid_reap(agent, index);
    enum reap_result result;

    if (extension < table->geometry.relext_slots)
        extension_release(table, extension, index);
    result = drop_records(&reaping, index, spared);
    if (result == REAP_NO_ROOM) {
        /* Whoever cleared a mark may have died before it asked for this. */
        keeper_collect(keeper, agent);
        result = drop_records(&reaping, index, spared);
    }
    if (held_horizon)
        horizon_trim(agent);
    return result;
}

void reap_holds_early(const struct agent *agent, struct keeper *keeper, uint32_t index)
{
    /* The request is left to reap_waits, since one that was granted late must leave no mark. */
    drop_holds(agent, keeper, index, GET(agent->table->slots[index].wait_record));
}

enum reap_result reap_holds(const struct agent *agent, struct keeper *keeper, uint32_t index)
{
    const struct table *table = agent->table;
    struct slot *slot = &table->slots[index];
    enum reap_result result = drop_holds(agent, keeper, index, 0);

    if (result != REAP_DONE)
        return result;
    drop_chunks(table, &table->record_pool, index);
    drop_chunks(table, &table->name_pool, index);
    if (GET(slot->state) == SLOT_DEAD && is_suspected(table, index))
        return REAP_LATCHED;
    slot_free(table, index);
    return REAP_DONE;
}

bool reap_idle_daemon_slot(const struct table *table, uint32_t index)
{
    mark_dead(table, index);
    if (has_latch(table, index) || is_suspected(table, index))
        return false;
    stop_trimming(table, index);
    xid_unpin(&table->slots[index]);
    wake_stranded(table);
    slot_free(table, index);
    return true;
}
