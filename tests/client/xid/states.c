/* The life of an id: when it is given, and what becomes of it. */
#include "tests/client/xid/ids.h"

#include <unistd.h>

TEST(an_id_is_given_on_first_use_and_kept)
{
    DAEMON_START();
    hf_session *a = session_open("a"), *b = session_open("b");

    ASSERT_OK(hf_begin(a));
    hf_xid earlier = begin_with_xid(b);
    hf_xid later = xid_of(a);
    ck_assert_uint_gt(later, earlier);
    ck_assert_uint_eq(xid_of(a), later);
    ck_assert_uint_gt(begin_with_xid(a), later);
    ASSERT_OK(hf_commit(a));
    ck_assert_uint_eq(xid_of(a), later);
}

TEST(commit_abort_and_disconnect_each_finish_an_id)
{
    DAEMON_START();
    hf_session *s = session_open("writer"), *observer = session_open("observer");

    hf_xid committed = begin_with_xid(s);
    ck_assert_int_eq(state_of(observer, committed), HF_XID_RUNNING);
    ck_assert_int_eq(state_of(s, committed), HF_XID_RUNNING);
    ASSERT_OK(hf_commit(s));
    hf_xid aborted = begin_with_xid(s);
    ASSERT_OK(hf_abort(s));
    hf_xid left = begin_with_xid(s);
    hf_xid left_inner = begin_with_xid(s);
    session_close(s);

    ck_assert_int_eq(state_of(observer, committed), HF_XID_COMMITTED);
    ck_assert_int_eq(state_of(observer, aborted), HF_XID_ABORTED);
    ck_assert_int_eq(state_of(observer, left), HF_XID_ABORTED);
    ck_assert_int_eq(state_of(observer, left_inner), HF_XID_ABORTED);
}

TEST_LOOP(a_committed_inner_id_shares_the_fate_of_the_outermost, 3)
{
    static const hf_xid_state fates[] = {HF_XID_COMMITTED, HF_XID_ABORTED, HF_XID_ABANDONED};
    DAEMON_START();
    struct actor *writer = actor_start("writer");
    hf_session *s = session_open("observer");

    ASSERT_OK(actor_do(writer, hf_begin)); /* the outermost never asks for an id */
    hf_xid kept = actor_begin_with_xid(writer);
    ASSERT_OK(actor_do(writer, hf_commit));
    hf_xid undone = actor_begin_with_xid(writer);
    hf_xid undone_with_parent = actor_begin_with_xid(writer);
    ASSERT_OK(actor_do(writer, hf_commit));
    ASSERT_OK(actor_do(writer, hf_abort));
    ck_assert_int_eq(state_of(s, kept), HF_XID_RUNNING);
    ck_assert_int_eq(state_of(s, undone), HF_XID_ABORTED);
    ck_assert_int_eq(state_of(s, undone_with_parent), HF_XID_ABORTED);

    if (fates[_i] == HF_XID_ABANDONED)
        child_kill(writer->pid);
    else
        ASSERT_OK(actor_do(writer, fates[_i] == HF_XID_COMMITTED ? hf_commit : hf_abort));
    ASSERT_OK(hf_xid_wait(s, kept, 0, WAIT_LIMIT_MS));
    ck_assert_int_eq(state_of(s, kept), fates[_i]);
    ck_assert_int_eq(state_of(s, undone), HF_XID_ABORTED);
    ck_assert_int_eq(state_of(s, undone_with_parent), HF_XID_ABORTED);
}

/* Side by side, and then each inside the last. */
TEST_LOOP(there_is_no_cliff_at_64_savepoints, 2)
{
    enum {
        COUNT = 20000
    };
    DAEMON_START();
    hf_session *s = session_open("writer"), *reader = session_open("reader");
    hf_xid *ids = scratch_alloc(COUNT * sizeof *ids);
    bool nested = _i == 1;

    begin_with_xid(s);
    for (int i = 0; i < COUNT; i++) {
        ids[i] = begin_with_xid(s);
        if (!nested)
            ASSERT_OK(i % 3 ? hf_commit(s) : hf_abort(s));
    }
    for (int i = 0; nested && i < COUNT; i++)
        ASSERT_OK(hf_commit(s));
    hf_xid bystander = commit_ids(reader, 1);
    hf_snapshot *during = snapshot_of(reader);
    ASSERT_OK(hf_commit(s));
    hf_snapshot *after = snapshot_of(reader);

    ck_assert_int_eq(hf_snapshot_visible(during, bystander), HF_VISIBLE);
    for (int i = 0; i < COUNT; i++) {
        bool kept = nested || i % 3;

        REQUIRE(hf_snapshot_running(during, ids[i]) == kept);
        REQUIRE(hf_snapshot_visible(during, ids[i]) == HF_INVISIBLE);
        REQUIRE(hf_snapshot_visible(after, ids[i]) == (kept ? HF_VISIBLE : HF_INVISIBLE));
    }
}

TEST(a_dead_sessions_id_is_abandoned_and_frees_the_horizon)
{
    DAEMON_START();
    struct actor *writer = actor_start("writer");
    hf_session *s = session_open("observer");
    hf_xid xid = actor_begin_with_xid(writer);
    hf_xid last = commit_ids(s, 10);
    hf_snapshot *before = snapshot_of(s);

    ck_assert_uint_eq(horizon_of(s), xid);
    child_kill(writer->pid);
    WAIT_UNTIL(state_of(s, xid) != HF_XID_RUNNING);
    ck_assert_int_eq(state_of(s, xid), HF_XID_ABANDONED);
    ck_assert_int_eq(hf_snapshot_visible(before, xid), HF_INVISIBLE);
    ck_assert_uint_eq(horizon_of(s), xid);
    hf_snapshot_release(before);

    hf_snapshot *after = snapshot_of(s);
    ck_assert(!hf_snapshot_running(after, xid));
    ck_assert_int_eq(hf_snapshot_visible(after, xid), HF_UNKNOWN);
    WAIT_UNTIL(horizon_of(s) == last + 1);
}

TEST(an_id_has_finished_before_its_locks_are_released)
{
    DAEMON_START();
    hf_session *s = session_open("next");

    for (int round = 0; round < 20; round++) {
        struct actor *writer = actor_start("writer");
        hf_xid xid = actor_begin_with_xid(writer);

        ASSERT_OK(actor_lock(writer, hf_id(1), HF_EXCLUSIVE, 0));
        child_kill(writer->pid);
        ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
        ck_assert_int_eq(state_of(s, xid), HF_XID_ABANDONED);
        ASSERT_OK(hf_unlock_all(s));
    }
}

TEST(ids_and_snapshots_work_while_the_daemon_is_down)
{
    struct daemon *daemon = DAEMON_START();
    hf_session *a = session_open("a"), *b = session_open("b");
    hf_xid running = begin_with_xid(a);

    daemon_kill(daemon);
    hf_xid committed = commit_ids(b, 300000); /* into a part of the history that is not backed */
    hf_snapshot *snapshot = snapshot_of(b);
    daemon_launch(daemon);
    ASSERT_OK(hf_commit(a));
    ck_assert_int_eq(hf_snapshot_visible(snapshot, committed), HF_VISIBLE);
    ck_assert_int_eq(hf_snapshot_visible(snapshot, running), HF_INVISIBLE);
    ck_assert_int_eq(state_of(b, running), HF_XID_COMMITTED);
}

TEST(bad_calls_are_refused_and_change_nothing)
{
    DAEMON_START();
    hf_session *s = session_open("s");
    hf_xid_state state;
    hf_xid xid = 7;

    ASSERT_STATUS(hf_xid_assign(s, &xid), HF_STATE);
    ASSERT_CONTAINS(hf_errmsg(s), "hf_begin");
    ck_assert_uint_eq(xid, 7);
    xid = begin_with_xid(s);
    ASSERT_STATUS(hf_xid_assign(s, NULL), HF_INVALID);
    ASSERT_STATUS(hf_xid_assign(NULL, &xid), HF_INVALID);
    ASSERT_STATUS(hf_xid_status(s, 0, &state), HF_INVALID);
    ASSERT_STATUS(hf_xid_status(s, xid, NULL), HF_INVALID);
    ASSERT_STATUS(hf_xid_status(s, xid + 1, &state), HF_INVALID);
    ASSERT_STATUS(hf_xid_wait(s, 0, 0, 0), HF_INVALID);
    ASSERT_STATUS(hf_xid_wait(s, xid + 1, 0, 0), HF_INVALID);
    ASSERT_STATUS(hf_xid_advance(s, UINT64_C(1) << 62), HF_INVALID);
    ASSERT_STATUS(hf_horizon(s, NULL), HF_INVALID);
    ASSERT_STATUS(hf_snapshot_take(s, NULL), HF_INVALID);
    hf_snapshot_release(NULL);
    ck_assert_uint_eq(xid_of(s), xid);
    ck_assert_int_eq(state_of(s, xid), HF_XID_RUNNING);
}

TEST(a_fork_child_cannot_finish_its_parents_id)
{
    DAEMON_START();
    hf_session *s = session_open("parent"), *observer = session_open("observer");
    hf_xid older = commit_ids(s, 1);
    hf_snapshot *snapshot = snapshot_of(s);
    hf_xid xid = begin_with_xid(s);
    pid_t child = child_fork();

    if (child == 0) {
        ASSERT_STATUS(hf_xid_assign(s, &xid), HF_FORKED);
        ASSERT_STATUS(hf_commit(s), HF_FORKED);
        REQUIRE(hf_snapshot_visible(snapshot, older) != HF_INVISIBLE);
        hf_snapshot_release(snapshot);
        hf_disconnect(s);
        _exit(0);
    }
    ck_assert_int_eq(child_wait(child), 0);
    ck_assert_int_eq(state_of(observer, xid), HF_XID_RUNNING);
    ASSERT_OK(hf_commit(s));
    ck_assert_uint_eq(horizon_of(observer), older + 1);
}
