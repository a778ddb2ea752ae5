/* hf_xid_wait. */
#include "tests/client/xid/ids.h"

#include <unistd.h>

TEST_LOOP(a_wait_ends_when_the_id_does, 3)
{
    DAEMON_START();
    struct actor *writer = actor_start("writer");
    struct actor *waiters[] = {actor_start("first"), actor_start("second")};
    hf_xid xid = actor_begin_with_xid(writer);

    actor_queue_for_xid(waiters[0], xid);
    actor_queue_for_xid(waiters[1], xid);
    if (_i == 2)
        child_kill(writer->pid);
    else
        ASSERT_OK(actor_do(writer, _i ? hf_abort : hf_commit));
    ASSERT_OK(actor_result(waiters[0]));
    ASSERT_OK(actor_result(waiters[1]));
}

TEST(a_wait_for_an_inner_id_ends_at_its_abort)
{
    DAEMON_START();
    struct actor *waiter = actor_start("waiter");
    hf_session *s = session_open("writer");

    begin_with_xid(s);
    actor_queue_for_xid(waiter, begin_with_xid(s));
    ASSERT_OK(hf_abort(s));
    ASSERT_OK(actor_result(waiter));
}

TEST(a_wait_for_an_inner_id_outlasts_its_commit)
{
    DAEMON_START();
    struct actor *waiter = actor_start("waiter");
    hf_session *s = session_open("writer"), *other = session_open("other");

    ASSERT_OK(hf_begin(s));
    hf_xid inner = begin_with_xid(s);
    actor_queue_for_xid(waiter, inner);
    ASSERT_OK(hf_commit(s));
    ASSERT_STATUS(hf_xid_wait(other, inner, 0, 5), HF_TIMEOUT);
    actor_await_blocked(waiter);
    ck_assert(!actor_has_result(waiter));
    ASSERT_OK(hf_commit(s));
    ASSERT_OK(actor_result(waiter));
}

TEST(a_wait_for_a_committed_inner_id_ends_at_its_parents_abort)
{
    DAEMON_START();
    struct actor *waiter = actor_start("waiter");
    hf_session *s = session_open("writer");

    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_begin(s));
    hf_xid inner = begin_with_xid(s);
    ASSERT_OK(hf_commit(s));
    actor_queue_for_xid(waiter, inner);
    ASSERT_OK(hf_abort(s));
    ASSERT_OK(actor_result(waiter));
}

TEST(a_wait_can_be_refused_timed_and_canceled)
{
    DAEMON_START();
    hf_session *writer = session_open("slow writer"), *s = session_open("waiter");
    hf_xid done = commit_ids(writer, 1);
    hf_xid xid = begin_with_xid(writer);

    ASSERT_OK(hf_xid_wait(s, done, 0, 0));
    ASSERT_STATUS(hf_xid_wait(s, xid, 0, 0), HF_BUSY);
    ASSERT_STATUS(hf_xid_wait(s, xid, HF_INTERRUPTIBLE, 5), HF_TIMEOUT);
    ASSERT_CONTAINS(hf_errmsg(s), "slow writer");
    hf_cancel(s);
    ASSERT_STATUS(hf_xid_wait(s, xid, 0, HF_FOREVER), HF_CANCELED);
    ASSERT_STATUS(hf_xid_wait(s, xid, HF_ASYNC, 0), HF_INVALID);
    ASSERT_STATUS(hf_xid_wait(s, xid, 0, -1), HF_INVALID);
    ASSERT_STATUS(hf_xid_wait(writer, xid, 0, HF_FOREVER), HF_STATE);

    ASSERT_OK(hf_extend_lock(s, hf_relation(1, 1), 0, 0));
    ASSERT_STATUS(hf_xid_wait(s, xid, 0, 0), HF_STATE);
}

TEST_LOOP(waits_for_ids_take_part_in_deadlock_detection, 3)
{
    DAEMON_START();
    struct actor *first = actor_start("first");
    hf_session *s = session_open("second");
    hf_xid theirs = actor_begin_with_xid(first);
    hf_xid mine = begin_with_xid(s);

    if (_i == 1) { /* a committed inner id */
        theirs = actor_begin_with_xid(first);
        ASSERT_OK(actor_do(first, hf_commit));
    }
    if (_i == 2) { /* a cycle of a lock and an id */
        ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));
        actor_queue(first, hf_id(1), HF_EXCLUSIVE);
    } else {
        actor_queue_for_xid(first, mine);
    }
    ASSERT_STATUS(hf_xid_wait(s, theirs, 0, WAIT_LIMIT_MS), HF_DEADLOCK);
    ASSERT_CONTAINS(hf_errmsg(s), "first");
    ck_assert_int_eq(state_of(s, mine), HF_XID_RUNNING);
    ASSERT_OK(hf_abort(s));
    ASSERT_OK(actor_result(first));
}

TEST(an_id_is_no_key_of_the_users)
{
    DAEMON_START();
    hf_session *writer = session_open("writer"), *s = session_open("other");
    hf_xid xid = begin_with_xid(writer);

    ck_assert(session_can_lock(s, hf_id(xid), HF_ACCESS_EXCLUSIVE));
    ASSERT_OK(hf_unlock_all(writer));
    ASSERT_STATUS(hf_xid_wait(s, xid, 0, 0), HF_BUSY);
}

TEST(a_wait_lasts_though_the_id_was_given_under_an_owner_that_ended)
{
    DAEMON_START();
    hf_session *writer = session_open("writer"), *s = session_open("other");
    hf_owner *statement;

    ASSERT_OK(hf_begin(writer));
    ASSERT_OK(hf_owner_create(hf_owner_current(writer), "statement", &statement));
    ASSERT_OK(hf_owner_switch(writer, statement));
    hf_xid xid = xid_of(writer);
    ASSERT_OK(hf_owner_end(statement, false));
    ASSERT_STATUS(hf_xid_wait(s, xid, 0, 0), HF_BUSY);
}

static void stall(uint64_t value, bool commit, void *arg)
{
    (void)value, (void)commit, (void)arg;
    pause();
}

static hf_status commit_and_stall(hf_session *s, struct call *call)
{
    static const hf_resource_kind kind = {
        .name = "stall", .release = stall, .phase = HF_BEFORE_LOCKS};

    (void)call;
    ASSERT_OK(hf_remember(hf_owner_current(s), &kind, 0));
    return hf_commit(s);
}

static hf_status wait_for_xid(hf_session *s, struct call *call)
{
    return hf_xid_wait(s, call->value, 0, call->timeout_ms);
}

TEST(a_wait_does_not_time_out_on_an_id_whose_session_stalls_after_finishing_it)
{
    DAEMON_START();
    struct actor *writer = actor_start("writer"), *waiter = actor_start("waiter");
    hf_session *s = session_open("observer");
    hf_xid xid = actor_begin_with_xid(writer);

    actor_send(waiter, wait_for_xid, (struct call){.value = xid, .timeout_ms = 500});
    WAIT_UNTIL(session_blocker_count(s, waiter->id) != 0 || actor_has_result(waiter));
    actor_send(writer, commit_and_stall, (struct call){0});
    WAIT_UNTIL(state_of(s, xid) == HF_XID_COMMITTED);

    /* Only on a machine so slow that the time ran out first may the answer be a timeout. */
    bool finished_in_time = session_blocker_count(s, waiter->id) != 0;
    hf_status status = actor_result(waiter);
    ck_assert(status == HF_OK || (status == HF_TIMEOUT && !finished_in_time));
}
