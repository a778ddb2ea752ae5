/* What nested sessions leave in the table, and how they get on with release 0.1's code. */
#include "client/lock/async.h"
#include "shm/lock/ancestor.h"
#include "shm/lock/blocker.h"
#include "shm/lock/bucket.h"
#include "shm/lock/lock.h"
#include "shm/lock/nest.h"
#include "tests/client/lock/family.h"
#include "tests/shm/inside.h"

#define KEY hf_id(1)

static hf_session *parent, *child, *other;

static void start(void)
{
    DAEMON_START(SMALL_TABLE, "deadlock_timeout=1m", "claim_timeout=1h");
    parent = session_open("parent");
    child = child_of(parent, 0);
    other = session_open("other");
}

/* When the waiting session would next go to its bucket unprompted. */
static int64_t next_poll(hf_session *s)
{
    struct deadline deadline = {.timeout_ms = WAIT_LIMIT_MS};
    struct agent agent = s->agent;
    int64_t due_ns;

    async_hold_off(s, true);
    REQUIRE(lock_claim(&agent, GET(agent.slot->wait_record), &deadline, &due_ns) == LATCH_TAKEN);
    async_hold_off(s, false);
    return due_ns;
}

/* With _i, what is in the child's way is of release 0.1. */
TEST_LOOP(a_child_polls_only_beside_an_old_library, 2)
{
    start();
    SET(other->agent.slot->new_library, _i ? 0 : other->id);
    ASSERT_OK(hf_lock(parent, KEY, HF_SHARE, 0, 0));
    ASSERT_OK(hf_lock(other, KEY, HF_SHARE, 0, 0));
    must_wait(child, KEY, HF_EXCLUSIVE);
    ck_assert((next_poll(child) != NO_DEADLINE) == _i);
}

TEST(a_child_polls_behind_an_old_waiter)
{
    start();
    SET(other->agent.slot->new_library, 0);
    ASSERT_OK(hf_lock(parent, KEY, HF_ACCESS_SHARE, 0, 0));
    ASSERT_OK(hf_lock(session_open("holder"), KEY, HF_SHARE, 0, 0));
    must_wait(other, KEY, HF_EXCLUSIVE);
    must_wait(child, KEY, HF_ACCESS_EXCLUSIVE);
    ck_assert(next_poll(child) != NO_DEADLINE);
}

TEST(a_child_polls_while_its_parent_waits_for_the_key)
{
    start();
    ASSERT_OK(hf_lock(other, KEY, HF_EXCLUSIVE, 0, 0));
    must_wait(parent, KEY, HF_EXCLUSIVE);
    must_wait(child, KEY, HF_EXCLUSIVE);
    ck_assert(next_poll(child) != NO_DEADLINE);
}

TEST(a_detached_child_polls_behind_a_waiter_that_its_parent_blocks)
{
    start();
    hf_session *detached = child_of(parent, HF_DETACHED);

    ASSERT_OK(hf_lock(parent, KEY, HF_SHARE, 0, 0));
    ASSERT_OK(hf_lock(child, KEY, HF_EXCLUSIVE, 0, 0));
    must_wait(other, KEY, HF_EXCLUSIVE);
    must_wait(detached, KEY, HF_SHARE);
    ck_assert(next_poll(detached) != NO_DEADLINE);
}

TEST(a_detached_child_that_waits_for_its_parent_does_not_poll)
{
    start();
    hf_session *detached = child_of(parent, HF_DETACHED);

    SET(other->agent.slot->new_library, 0);
    ASSERT_OK(hf_lock(parent, KEY, HF_EXCLUSIVE, 0, 0));
    must_wait(other, KEY, HF_EXCLUSIVE);
    must_wait(detached, KEY, HF_EXCLUSIVE);
    ck_assert(next_poll(detached) == NO_DEADLINE);
}

/* How many records a waiter reads, at each of its regular checks, for the sake of its ancestors. */
static uint32_t steps_of_check(hf_session *s)
{
    const struct record *record = &s->table.records[GET(s->agent.slot->wait_record)];
    struct latch latch;
    struct queue queue;
    uint32_t steps;

    async_hold_off(s, true);
    REQUIRE(bucket_enter_by(&latch, &s->agent, bucket_of(s, KEY), NO_DEADLINE));
    queue_of_record(&queue, &latch, record);
    steps = latch.steps_left;
    ancestor_allows_grant(&queue, record_contender(&latch, record), 0);
    ancestor_poll_time(&queue, record_contender(&latch, record), 0);
    steps -= latch.steps_left;
    bucket_leave(&latch);
    async_hold_off(s, false);
    return steps;
}

/* The crowd are siblings that wait, or with _i that hold the key. */
TEST_LOOP(a_waiters_regular_check_costs_no_more_in_a_larger_crowd, 2)
{
    uint32_t steps[2];

    DAEMON_START("max_sessions=128", "deadlock_timeout=1m", "claim_timeout=1h");
    parent = session_open("parent");
    ASSERT_OK(hf_lock(parent, KEY, HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_lock(child_of(parent, 0), KEY, HF_SHARE, 0, 0));
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 40; i++) {
            if (_i)
                ASSERT_OK(hf_lock(child_of(parent, 0), KEY, HF_ACCESS_SHARE, 0, 0));
            else
                must_wait(child_of(parent, 0), KEY, HF_EXCLUSIVE);
        }
        child = child_of(parent, 0);
        must_wait(child, KEY, HF_EXCLUSIVE);
        steps[round] = steps_of_check(child);
        if (_i)
            hf_disconnect(child);
    }
    ck_assert_uint_eq(steps[1], steps[0]);
}

TEST(a_grant_that_relies_on_a_tie_is_not_a_fast_one)
{
    hf_key table = hf_relation(1, 1);

    start();
    ASSERT_OK(hf_lock(child, table, HF_ROW_EXCLUSIVE, 0, 0));
    ck_assert(child->table.records[record_index(child, table, HF_ROW_EXCLUSIVE)].state ==
              RECORD_FAST);
    ASSERT_OK(hf_unlock(child, table, HF_ROW_EXCLUSIVE, 0));
    ASSERT_OK(hf_lock(parent, table, HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_lock(child, table, HF_ROW_EXCLUSIVE, 0, 0));
    ck_assert(child->table.records[record_index(child, table, HF_ROW_EXCLUSIVE)].state ==
              RECORD_GRANTED);
}

TEST_LOOP(the_wait_of_an_attached_session_that_holds_nothing_is_announced, 2)
{
    start();
    hf_session *waiter = _i ? child : child_of(parent, HF_DETACHED);

    ASSERT_OK(hf_lock(other, KEY, HF_EXCLUSIVE, 0, 0));
    must_wait(waiter, KEY, HF_EXCLUSIVE);
    ck_assert((GET(waiter->agent.slot->wait_order) != 0) == _i);
}

TEST(a_slots_next_session_does_not_inherit_its_tie)
{
    start();
    const struct slot *slot = &parent->table.slots[child->agent.index];
    uint32_t index = child->agent.index;

    hf_disconnect(child);
    WAIT_UNTIL(GET(slot->state) == SLOT_FREE);
    hf_session *next = session_open("next");
    REQUIRE(next->agent.index == index);
    ASSERT_OK(hf_lock(parent, KEY, HF_EXCLUSIVE, 0, 0));
    ck_assert(!session_can_lock(next, KEY, HF_EXCLUSIVE));
}

/* A daemon of release 0.1 frees a parent's slot without passing its children. */
TEST(a_tie_to_a_reused_slot_leads_to_nobody)
{
    start();
    const struct slot *slot = &other->table.slots[parent->agent.index];
    uint32_t index = parent->agent.index;

    SET(parent->agent.slot->has_children, 0);
    session_close(parent);
    WAIT_UNTIL(GET(slot->state) == SLOT_FREE);
    hf_session *next = session_open("next");
    REQUIRE(next->agent.index == index && nest_is_tied(&child->table, child->agent.index));
    ASSERT_OK(hf_lock(next, KEY, HF_EXCLUSIVE, 0, 0));
    ck_assert(!session_can_lock(child, KEY, HF_EXCLUSIVE));
}

/* With _i the tie leads round in a circle, and otherwise out of the table. */
TEST_LOOP(a_damaged_tie_exempts_from_no_stranger, 2)
{
    start();
    uint64_t tie = GET(child->agent.slot->tie);

    ASSERT_OK(hf_lock(other, KEY, HF_EXCLUSIVE, 0, 0));
    SET(child->agent.slot->tie,
        _i ? child->id << TIE_SESSION_SHIFT | child->agent.index : tie | TIE_SLOT);
    ck_assert(!session_can_lock(child, KEY, HF_EXCLUSIVE));
    SET(child->agent.slot->tie, tie);
}

TEST(the_verifier_refuses_conflicting_holds_across_a_detached_tie)
{
    start();
    ASSERT_OK(hf_lock(parent, KEY, HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_lock(child, KEY, HF_EXCLUSIVE, 0, 0));
    assert_sound(other);
    child->agent.slot->tie ^= TIE_DETACHED;
    ASSERT_CONTAINS(verify_as(other)->violations.texts[0], "both held");
    child->agent.slot->tie ^= TIE_DETACHED;
}
