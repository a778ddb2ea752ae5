/*
 * A session that finds a latch stuck cancels its record, and then asks for a recheck. These tests
 * leave a record as it is when its session stops between the two steps.
 */
#include "tests/shm/inside.h"
#include "tests/support/harness.h"

static hf_session *s, *stalled;
static hf_key key;

static void start(void)
{
    DAEMON_START(SMALL_TABLE);
    s = session_open("other");
    stalled = session_open("stalled");
    key = hf_relation(1, 1);
}

static struct record *cancel(hf_mode mode)
{
    struct record *record = &s->table.records[record_index(stalled, key, mode)];

    SET(record->state, RECORD_CANCELED);
    return record;
}

TEST_LOOP(a_canceled_hold_or_cached_record_refuses_nobody, 2)
{
    hf_mode mode = _i ? HF_EXCLUSIVE : HF_ROW_EXCLUSIVE;

    start();
    ASSERT_OK(hf_lock(stalled, key, mode, 0, 0));
    if (mode == HF_ROW_EXCLUSIVE)
        ASSERT_OK(hf_unlock(stalled, key, mode, 0));
    struct record *record = cancel(mode);
    ck_assert(session_can_lock(s, key, HF_EXCLUSIVE));
    ck_assert(record_is_free(record));
    assert_sound(s);
}

TEST(a_canceled_waiter_refuses_nobody)
{
    start();
    struct actor *waiter = actor_start("waiter");

    ASSERT_OK(hf_lock(stalled, key, HF_SHARE, 0, 0));
    actor_queue(waiter, key, HF_EXCLUSIVE);
    SET(s->table.records[GET(s->table.slots[slot_find(&s->table, waiter->id)].wait_record)].state,
        RECORD_CANCELED);
    ck_assert(session_can_lock(s, key, HF_SHARE));
    assert_sound(s);
}

TEST(a_release_takes_a_canceled_hold_out_of_the_waiters_way)
{
    start();
    struct actor *waiter = actor_start("waiter");

    ASSERT_OK(hf_lock(s, key, HF_SHARE, 0, 0));
    ASSERT_OK(hf_lock(stalled, key, HF_SHARE, 0, 0));
    actor_queue(waiter, key, HF_EXCLUSIVE);
    struct record *record = cancel(HF_SHARE);
    ASSERT_OK(hf_unlock_all(s));
    ck_assert(record_is_free(record));
    ASSERT_OK(actor_result(waiter));
}

TEST(a_sleeping_waiter_gets_past_a_canceled_hold)
{
    start();
    struct actor *waiter = actor_start("waiter");

    ASSERT_OK(hf_lock(stalled, key, HF_EXCLUSIVE, 0, 0));
    actor_queue(waiter, key, HF_EXCLUSIVE);
    cancel(HF_EXCLUSIVE);
    ASSERT_OK(actor_result(waiter));
}
