/* HF_ROBUST and the marks on abandoned keys. */
#include "tests/client/common.h"

#include <unistd.h>

static hf_session *s;
static hf_key key;

static void open_session(void)
{
    DAEMON_START("max_locks=1000");
    s = session_open("survivor");
    key = hf_name("a structure in shared memory, with a long name");
}

static void die_holding(hf_mode mode, unsigned flags)
{
    struct actor *victim = actor_start("victim");

    ASSERT_OK(actor_lock(victim, key, mode, flags));
    child_kill(victim->pid);
}

/* What a robust request is told. It does not keep the lock. */
static hf_status probe(hf_mode mode)
{
    hf_status status = hf_lock(s, key, mode, HF_ROBUST, WAIT_LIMIT_MS);

    ASSERT_OK(hf_unlock(s, key, mode, 0));
    return status;
}

static void repair(void)
{
    ASSERT_STATUS(hf_lock(s, key, HF_EXCLUSIVE, HF_ROBUST, WAIT_LIMIT_MS), HF_ABANDONED);
    ASSERT_OK(hf_mark_consistent(s, key));
    ASSERT_OK(hf_unlock(s, key, HF_EXCLUSIVE, 0));
}

TEST(a_death_is_reported_until_the_key_is_marked_consistent)
{
    open_session();
    for (int kind = 0; kind < KEY_KINDS; kind++) {
        key = key_of_kind(kind, 1);
        die_holding(HF_EXCLUSIVE, HF_ROBUST);
        ASSERT_STATUS(probe(HF_ACCESS_EXCLUSIVE), HF_ABANDONED);
        /* A request that does not ask is not told, and clears nothing. */
        for (hf_mode mode = HF_ACCESS_SHARE; mode <= HF_ACCESS_EXCLUSIVE; mode++) {
            ck_assert(session_can_lock(s, key, mode));
            ASSERT_STATUS(probe(mode), HF_ABANDONED);
            ASSERT_STATUS(probe(mode), HF_ABANDONED);
        }
        session_close(s);
        s = session_open("newcomer");
        repair();
        for (hf_mode mode = HF_ACCESS_SHARE; mode <= HF_ACCESS_EXCLUSIVE; mode++)
            ASSERT_OK(probe(mode));
    }
}

TEST(only_modes_that_conflict_with_share_abandon_a_key)
{
    open_session();
    for (hf_mode mode = HF_ACCESS_SHARE; mode <= HF_ACCESS_EXCLUSIVE; mode++) {
        bool reads = mode == HF_ACCESS_SHARE || mode == HF_ROW_SHARE || mode == HF_SHARE;

        key = hf_relation(1, mode);
        die_holding(mode, HF_ROBUST);
        ASSERT_STATUS(probe(HF_ACCESS_EXCLUSIVE), reads ? HF_OK : HF_ABANDONED);
    }
}

TEST(a_holder_that_did_not_ask_leaves_no_mark)
{
    open_session();
    die_holding(HF_EXCLUSIVE, 0);
    ASSERT_OK(probe(HF_EXCLUSIVE));
}

TEST_LOOP(a_clean_release_leaves_no_mark, 8)
{
    hf_mode mode = _i & 4 ? HF_ROW_EXCLUSIVE : HF_EXCLUSIVE;

    open_session();
    key = hf_relation(1, 1);
    struct actor *actor = actor_start("tidy");
    ASSERT_OK(actor_lock(actor, hf_id(0), HF_EXCLUSIVE, 0));
    ASSERT_OK(actor_do(actor, hf_begin));
    ASSERT_OK(actor_lock(actor, key, mode, HF_ROBUST));
    if (_i % 4 == 0) {
        actor_finish(actor);
    } else {
        ASSERT_OK(_i % 4 == 1 ? actor_unlock(actor, key, mode, 0)
                              : actor_do(actor, _i % 4 == 2 ? hf_commit : hf_abort));
        /* Nor does the flag linger for the next hold. */
        ASSERT_OK(actor_lock(actor, key, mode, 0));
        child_kill(actor->pid);
    }
    ASSERT_OK(hf_lock(s, hf_id(0), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ASSERT_OK(probe(HF_EXCLUSIVE));
}

static hf_status exit_normally(hf_session *session, struct call *call)
{
    (void)session, (void)call;
    _exit(0);
}

TEST(an_exit_without_unlocking_is_a_death)
{
    open_session();
    struct actor *actor = actor_start("forgetful");
    ASSERT_OK(actor_lock(actor, key, HF_EXCLUSIVE, HF_ROBUST));
    actor_send(actor, exit_normally, (struct call){0});
    ASSERT_STATUS(probe(HF_SHARE), HF_ABANDONED);
}

/* The second round starts on the fast path. */
TEST_LOOP(a_repeated_hold_can_add_the_flag_and_is_told_too, 2)
{
    hf_mode mode = _i ? HF_ROW_EXCLUSIVE : HF_EXCLUSIVE;

    open_session();
    key = hf_relation(1, 1);
    struct actor *actor = actor_start("twice");
    ASSERT_OK(actor_lock(actor, key, mode, 0));
    ASSERT_OK(actor_lock(actor, key, mode, HF_ROBUST));
    child_kill(actor->pid);

    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ASSERT_STATUS(probe(HF_EXCLUSIVE), HF_ABANDONED);
    ASSERT_OK(hf_mark_consistent(s, key));
    ASSERT_OK(probe(HF_EXCLUSIVE));
}

TEST(every_waiter_is_told)
{
    open_session();
    struct actor *victim = actor_start("victim"), *reader = actor_start("reader");
    ASSERT_OK(actor_lock(victim, key, HF_EXCLUSIVE, HF_ROBUST));
    actor_request(reader, key, HF_SHARE, HF_ROBUST, HF_FOREVER);
    actor_await_blocked(reader);
    ASSERT_STATUS(hf_lock(s, key, HF_SHARE, HF_ROBUST | HF_ASYNC, HF_FOREVER), HF_PENDING);
    child_kill(victim->pid);
    ASSERT_STATUS(actor_result(reader), HF_ABANDONED);
    ASSERT_STATUS(session_await_finish(s), HF_ABANDONED);
    ck_assert(hf_holds(s, key, HF_SHARE));
}

TEST(a_waiter_behind_the_repairer_is_not_told)
{
    open_session();
    die_holding(HF_EXCLUSIVE, HF_ROBUST);
    struct actor *next = actor_start("next");
    ASSERT_STATUS(hf_lock(s, key, HF_EXCLUSIVE, HF_ROBUST, WAIT_LIMIT_MS), HF_ABANDONED);
    actor_request(next, key, HF_EXCLUSIVE, HF_ROBUST, HF_FOREVER);
    actor_await_blocked(next);
    ASSERT_OK(hf_mark_consistent(s, key));
    ASSERT_OK(hf_unlock_all(s));
    ASSERT_OK(actor_result(next));
}

TEST(a_killed_waiter_abandons_nothing)
{
    open_session();
    struct actor *waiter = actor_start("waiter");
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    actor_request(waiter, key, HF_EXCLUSIVE, HF_ROBUST, HF_FOREVER);
    actor_await_blocked(waiter);
    child_kill(waiter->pid);
    WAIT_UNTIL(session_blocker_count(s, waiter->id) == 0);
    session_open("admitted only after the cleanup");
    ASSERT_OK(hf_unlock_all(s));
    ASSERT_OK(probe(HF_EXCLUSIVE));
}

TEST(one_repair_clears_several_deaths)
{
    open_session();
    die_holding(HF_EXCLUSIVE, HF_ROBUST);
    for (int i = 0; i < 3; i++) {
        struct actor *repairer = actor_start("dies repairing");

        ASSERT_STATUS(actor_lock(repairer, key, HF_EXCLUSIVE, HF_ROBUST), HF_ABANDONED);
        child_kill(repairer->pid);
    }
    repair();
    ASSERT_OK(probe(HF_EXCLUSIVE));
}

TEST(a_holder_that_stayed_learns_of_a_fellow_holders_death)
{
    open_session();
    key = hf_relation(1, 1);
    ASSERT_OK(hf_lock(s, key, HF_ROW_EXCLUSIVE, HF_ROBUST, 0));
    die_holding(HF_ROW_EXCLUSIVE, HF_ROBUST);
    ASSERT_STATUS(probe(HF_EXCLUSIVE), HF_ABANDONED);
    ASSERT_STATUS(probe(HF_ROW_EXCLUSIVE), HF_ABANDONED);
}

TEST(marking_needs_an_exclusive_hold)
{
    open_session();
    ASSERT_STATUS(hf_mark_abandoned(s, key), HF_NOT_HELD);
    for (hf_mode mode = HF_ACCESS_SHARE; mode <= HF_ACCESS_EXCLUSIVE; mode++) {
        hf_status expected = mode >= HF_EXCLUSIVE ? HF_OK : HF_NOT_HELD;

        ASSERT_OK(hf_lock(s, key, mode, 0, 0));
        ASSERT_STATUS(hf_mark_abandoned(s, key), expected);
        ASSERT_STATUS(probe(mode), expected == HF_OK ? HF_ABANDONED : HF_OK);
        ASSERT_STATUS(hf_mark_consistent(s, key), expected);
        ASSERT_STATUS(hf_mark_consistent(s, key), expected);
        ASSERT_OK(hf_unlock_all(s));
        ASSERT_OK(probe(mode));
    }
}

TEST(a_mark_set_by_hand_outlives_its_session)
{
    open_session();
    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_mark_abandoned(s, key));
    ASSERT_OK(hf_mark_abandoned(s, key));
    session_close(s);
    s = session_open("successor");
    repair();
    ASSERT_OK(probe(HF_SHARE));
}

TEST(marking_and_clearing_leaks_nothing)
{
    open_session();
    hf_session *marker = session_open("marker");
    for (uint32_t i = 0; i < 5000; i++) {
        key = key_of_kind(1, i);
        ASSERT_OK(hf_lock(marker, key, HF_EXCLUSIVE, 0, 0));
        ASSERT_OK(hf_mark_abandoned(marker, key));
        ASSERT_OK(hf_unlock_all(marker));
        repair();
    }
}
