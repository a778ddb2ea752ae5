/* Reaping and collecting slice by slice. The daemon is killed, and the test does its work. */
#include "shm/core/chunk.h"
#include "shm/lock/bucket.h"
#include "shm/lock/lock.h"
#include "shm/lock/queue.h"
#include "shm/recovery/reap.h"
#include "tests/shm/inside.h"
#include "tests/support/harness.h"

#include <stdio.h>

enum {
    KEY = 1,
    FILLER = 1000, /* the first id of the keys that only take up room */
    MANY = 20000,
};

static struct daemon *holdfastd;
static hf_session *reaper; /* lends its agent */
static struct reap_workspace workspace;
static struct reap_progress progress;
static uint64_t work;

static struct actor *start_victim(void)
{
    holdfastd = DAEMON_START("max_sessions=16", "max_locks=100000", "xid_history=1000");
    reaper = session_open("reaper");
    return actor_start("victim");
}

/* Forgets all that a daemon would lose if it were killed. */
static void start_afresh(void)
{
    mark_store_free(workspace.mark_store);
    workspace = (struct reap_workspace){.agent = &reaper->agent,
                                        .mark_store = mark_store_new(&reaper->agent)};
    progress = (struct reap_progress){0};
    REQUIRE(workspace.mark_store != NULL);
}

/* Kills the daemon and the victim, and returns the victim's slot. */
static uint32_t take_over(struct actor *victim)
{
    uint32_t slot = slot_find(&reaper->table, victim->id);

    daemon_kill(holdfastd);
    child_kill(victim->pid);
    start_afresh();
    REQUIRE(reap_waits(&workspace, slot, &progress) == REAP_DONE);
    return slot;
}

/* A slice of one chunk. */
static enum reap_result reap_slice(uint32_t slot)
{
    struct slice slice = {.least_work = 1};
    enum reap_result result = reap_holds(&workspace, slot, &progress, &slice);

    work += slice.work;
    return result;
}

static enum reap_result reap_pass(uint32_t slot)
{
    enum reap_result result;

    while ((result = reap_slice(slot)) == REAP_UNFINISHED)
        continue;
    return result;
}

static void collect_if_due(void)
{
    while (mark_store_is_collecting(workspace.mark_store)) {
        struct slice slice = {.least_work = 1};

        mark_store_collect(workspace.mark_store, &slice);
        work += slice.work;
    }
}

static void hand_back(void)
{
    mark_store_free(workspace.mark_store);
    assert_sound(reaper);
    daemon_launch(holdfastd);
}

static hf_key filler_key(uint64_t n)
{
    static char name[64];

    /* Every other one is a name, of two cells. */
    snprintf(name, sizeof name, "a name that only takes up room: %llu", (unsigned long long)n);
    return n % 2 ? hf_name(name) : hf_id(FILLER + n);
}

static hf_status lock_fillers(hf_session *s, struct call *call)
{
    for (uint64_t n = 0; n < call->value; n++)
        ASSERT_OK(hf_lock(s, filler_key(n), HF_EXCLUSIVE, call->flags, 0));
    return HF_OK;
}

static void hold_fillers(struct actor *victim, uint64_t count, unsigned flags)
{
    actor_send(victim, lock_fillers, (struct call){.flags = flags, .value = count});
    ASSERT_OK(actor_result(victim));
}

/* In each, the plain hold blocks the request and the robust one does not. */
static const struct two_modes {
    hf_mode plain, robust, wanted;
} two_modes[] = {
    {HF_ACCESS_EXCLUSIVE, HF_EXCLUSIVE, HF_ACCESS_SHARE},
    {HF_EXCLUSIVE, HF_ROW_EXCLUSIVE, HF_ROW_SHARE},
    {HF_SHARE, HF_ROW_EXCLUSIVE, HF_ROW_EXCLUSIVE},
    {HF_SHARE, HF_SHARE_UPDATE_EXCLUSIVE, HF_ROW_EXCLUSIVE},
};

TEST_LOOP(whoever_follows_a_holder_of_two_modes_is_told, 8 * COUNT_OF(two_modes))
{
    const struct two_modes *modes = &two_modes[_i / 8];
    bool robust_is_first = _i & 1, is_queued = _i & 2, daemon_dies = _i & 4;
    struct actor *victim = start_victim();
    hf_session *next = session_open("next");
    enum reap_result result;
    hf_status status;
    uint32_t slot;

    for (int turn = 0; turn < 2; turn++) {
        bool is_robust = robust_is_first == (turn == 0);

        ASSERT_OK(actor_lock(victim, hf_id(KEY), is_robust ? modes->robust : modes->plain,
                             is_robust ? HF_ROBUST : 0));
        hold_fillers(victim, 3 * CHUNK_RECORDS, 0);
    }
    status = hf_lock(next, hf_id(KEY), modes->wanted, HF_ROBUST | (is_queued ? HF_ASYNC : 0),
                     is_queued ? HF_FOREVER : 0);
    ASSERT_STATUS(status, is_queued ? HF_PENDING : HF_BUSY);
    slot = take_over(victim);
    do {
        result = reap_slice(slot);
        if (status == HF_PENDING)
            status = hf_finish(next);
        else if (status == HF_BUSY)
            status = hf_lock(next, hf_id(KEY), modes->wanted, HF_ROBUST, 0);
        if (daemon_dies && result == REAP_UNFINISHED) {
            /* Slices this short would otherwise never get past the first chunk. */
            chunk_run_release(&progress.run, &reaper->table,
                              progress.holds_nothing ? &reaper->table.name_pool
                                                     : &reaper->table.record_pool,
                              &(struct slice){0});
            start_afresh();
        }
    } while (result == REAP_UNFINISHED);
    ASSERT_STATUS(status == HF_PENDING ? request_result(next) : status, HF_ABANDONED);
    hand_back();
}

/* Links a copy of a hold, as a session does that moves one, and stops before removing the old. */
static hf_status start_moving(hf_session *s, struct call *call)
{
    uint32_t old = record_index(s, call->key, call->mode);
    uint32_t copy = old / CHUNK_RECORDS * CHUNK_RECORDS;
    struct record *records = s->table.records;
    struct latch latch;
    struct queue queue;

    while (!record_is_free(&records[copy]))
        copy++;
    REQUIRE(bucket_enter_by(&latch, &s->agent, bucket_of(s, call->key), NO_DEADLINE));
    record_fill(&records[copy], record_key(&records[old]), call->mode);
    SET(records[copy].state, RECORD_GRANTED);
    queue_of_record(&queue, &latch, &records[old]);
    if (call->value >= 1)
        queue_add_holder(&queue, copy);
    SET(records[copy].robust, call->value >= 2);
    if (call->value >= 3)
        SET(records[old].state, RECORD_CANCELED);
    return HF_OK;
}

TEST_LOOP(a_session_may_die_with_two_records_of_one_hold, 4)
{
    struct actor *victim = start_victim();
    hf_session *next = session_open("next");

    ASSERT_OK(actor_lock(victim, hf_id(KEY), HF_EXCLUSIVE, HF_ROBUST));
    ASSERT_STATUS(hf_lock(next, hf_id(KEY), HF_EXCLUSIVE, HF_ROBUST | HF_ASYNC, HF_FOREVER),
                  HF_PENDING);
    actor_send(victim, start_moving,
               (struct call){.key = hf_id(KEY), .mode = HF_EXCLUSIVE, .value = (uint64_t)_i});
    ASSERT_OK(actor_result(victim));
    ck_assert_int_eq(reap_pass(take_over(victim)), REAP_DONE);
    ASSERT_STATUS(request_result(next), HF_ABANDONED);
    ck_assert_uint_eq(reaper->table.header->marks, 1);
    hand_back();
}

TEST(another_try_at_a_stuck_bucket_reads_only_what_is_left)
{
    struct actor *victim = start_victim();
    hf_session *stuck = session_open("stuck");
    struct latch latch;
    uint64_t first_pass;
    uint32_t slot;

    hold_fillers(victim, MANY, 0);
    slot = take_over(victim);
    REQUIRE(bucket_enter_by(&latch, &stuck->agent, bucket_of(stuck, filler_key(MANY / 2)),
                            NO_DEADLINE));
    ck_assert_int_eq(reap_pass(slot), REAP_LATCHED);
    ck_assert(reap_is_stuck(&reaper->table, &progress));
    first_pass = work;
    start_afresh();
    ck_assert_int_eq(reap_pass(slot), REAP_LATCHED);
    ck_assert_uint_lt(work - first_pass, MANY / 10 * WORK_READ_RECORD);
    bucket_leave(&latch);
    ck_assert(!reap_is_stuck(&reaper->table, &progress));
    ck_assert_int_eq(reap_pass(slot), REAP_DONE);
    hand_back();
}

static uint32_t count_chunks(const struct chunk_pool *pool, uint32_t slot)
{
    uint32_t count = 0;

    for (uint32_t chunk = 0; chunk < pool->count; chunk++)
        count += (pool->owners[chunk] & ~CHUNK_READY) == slot;
    return count;
}

TEST(clearing_marks_one_by_one_is_linear_and_gives_all_memory_back)
{
    struct actor *victim = start_victim();
    hf_session *s = session_open("mender");

    hold_fillers(victim, MANY, HF_ROBUST);
    ck_assert_int_eq(reap_pass(take_over(victim)), REAP_DONE);
    collect_if_due();
    work = 0;
    for (uint64_t n = 0; n < MANY; n++) {
        hf_key key = filler_key(n * 7919 % MANY); /* a prime, so each comes once */

        REQUIRE(reaper->table.header->marks == MANY - n);
        ASSERT_STATUS(hf_lock(s, key, HF_EXCLUSIVE, HF_ROBUST, 0), HF_ABANDONED);
        ASSERT_OK(hf_mark_consistent(s, key));
        ASSERT_OK(hf_unlock(s, key, HF_EXCLUSIVE, 0));
        mark_store_note_clearing(workspace.mark_store);
        collect_if_due();
        if (n == MANY / 2)
            start_afresh();
    }
    /* Reading all marks each time would be MANY / 2 for each. */
    ck_assert_uint_lt(work / MANY, 100);
    ck_assert_uint_eq(count_chunks(&reaper->table.record_pool, MARK_STORE_SLOT), 0);
    ck_assert_uint_eq(count_chunks(&reaper->table.name_pool, MARK_STORE_SLOT), 0);
    hand_back();
}

/* The collection has passed the first mark when that is cleared. */
TEST(a_mark_that_is_cleared_during_a_collection_is_not_lost_count_of)
{
    struct actor *victim = start_victim();
    hf_session *s = session_open("mender");

    hold_fillers(victim, 1, HF_ROBUST);
    ck_assert_int_eq(reap_pass(take_over(victim)), REAP_DONE);
    mark_store_collect(workspace.mark_store, &(struct slice){.least_work = 1});
    REQUIRE(mark_store_is_collecting(workspace.mark_store));
    ASSERT_OK(hf_lock(s, filler_key(0), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_mark_consistent(s, filler_key(0)));
    mark_store_note_clearing(workspace.mark_store);
    collect_if_due();
    ck_assert_uint_eq(reaper->table.header->marks, 0);
    ck_assert_uint_eq(count_chunks(&reaper->table.record_pool, MARK_STORE_SLOT), 0);
    hand_back();
}

TEST(the_chunks_of_a_dead_daemon_are_freed_with_its_slot)
{
    struct actor *victim = start_victim();
    const struct table *table = &reaper->table;
    const struct chunk_pool *pools[] = {&table->record_pool, &table->name_pool};

    take_over(victim);
    SET(table->slots[FIRST_DAEMON_SLOT].has_chunks, 1);
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        SET(pools[i]->owners[pools[i]->first_kept - 1], FIRST_DAEMON_SLOT);
    ck_assert(reap_idle_daemon_slot(table, FIRST_DAEMON_SLOT));
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        ck_assert_uint_eq(count_chunks(pools[i], FIRST_DAEMON_SLOT), 0);
    hand_back();
}
