/* Ids never repeat: across restarts, new tables and hf_xid_advance. */
#include "tests/client/xid/ids.h"

static const hf_xid FAR = UINT64_C(1) << 55;

static struct daemon *start_with_state_dir(void)
{
    struct daemon *daemon = daemon_new();

    daemon_add_args(daemon, ARGS("--state-dir", scratch_path("state")));
    daemon_launch(daemon);
    return daemon;
}

/* What a reboot leaves. */
static void reboot(struct daemon *daemon)
{
    daemon_kill(daemon);
    tree_remove(daemon->dir);
    daemon_launch(daemon);
}

static hf_xid commit_one_id(void)
{
    hf_session *s = session_open("writer");
    hf_xid xid = commit_ids(s, 1);

    session_close(s);
    return xid;
}

TEST(ids_rise_across_restarts)
{
    struct daemon *daemon = DAEMON_START();
    hf_xid last = commit_one_id();

    for (int i = 0; i < 4; i++) {
        (i % 2 ? daemon_stop : daemon_kill)(daemon);
        daemon_launch(daemon);
        hf_xid next = commit_one_id();
        ck_assert_uint_gt(next, last);
        last = next;
    }
}

TEST(a_new_table_gives_higher_ids_and_has_forgotten_the_old)
{
    struct daemon *daemon = start_with_state_dir();
    hf_xid last = commit_one_id();

    for (int i = 0; i < 3; i++) {
        reboot(daemon);
        hf_session *s = session_open("reader");
        ck_assert_int_eq(state_of(s, last), HF_XID_FORGOTTEN);
        ck_assert_int_eq(hf_snapshot_visible(snapshot_of(s), last), HF_UNKNOWN);
        ck_assert_uint_gt(horizon_of(s), last);
        session_close(s);
        hf_xid next = commit_one_id();
        ck_assert_uint_gt(next, last);
        last = next;
    }
}

TEST(an_advance_to_the_past_needs_no_daemon)
{
    struct daemon *daemon = DAEMON_START();
    hf_session *s = session_open("s");
    hf_xid last = commit_ids(s, 3);

    daemon_kill(daemon);
    ASSERT_OK(hf_xid_advance(s, last - 1));
    ASSERT_OK(hf_xid_advance(s, last + 1));
    ASSERT_STATUS(hf_xid_advance(s, FAR), HF_UNAVAILABLE);
    ck_assert_uint_eq(commit_ids(s, 1), last + 1);
}

TEST(a_near_advance_keeps_running_ids_and_outcomes)
{
    DAEMON_START();
    hf_session *s = session_open("restorer"), *other = session_open("other");
    hf_xid committed = commit_ids(other, 1);
    hf_xid running = begin_with_xid(other);
    hf_xid least = running + 1000000;

    ASSERT_OK(hf_xid_advance(s, least));
    hf_snapshot *snapshot = snapshot_of(s);
    ck_assert_uint_ge(commit_ids(s, 1), least);
    ck_assert_int_eq(state_of(s, committed), HF_XID_COMMITTED);
    ck_assert_int_eq(state_of(s, running), HF_XID_RUNNING);
    ck_assert_int_eq(state_of(s, least - 1), HF_XID_FORGOTTEN);
    ck_assert_int_eq(hf_snapshot_visible(snapshot, least - 1), HF_UNKNOWN);
    ck_assert(hf_snapshot_running(snapshot, running));
}

TEST(a_far_advance_waits_for_no_one_and_is_refused_while_ids_are_in_use)
{
    DAEMON_START();
    hf_session *s = session_open("restorer"), *other = session_open("other");
    hf_xid old = begin_with_xid(other);

    ASSERT_STATUS(hf_xid_advance(s, FAR), HF_STATE);
    ASSERT_OK(hf_commit(other));
    hf_snapshot *snapshot = snapshot_of(other);
    ASSERT_STATUS(hf_xid_advance(s, FAR), HF_STATE);
    ck_assert_int_eq(hf_snapshot_visible(snapshot, old), HF_VISIBLE);
    hf_snapshot_release(snapshot);

    ASSERT_OK(hf_xid_advance(s, FAR));
    snapshot = snapshot_of(other);
    ck_assert_int_eq(hf_snapshot_visible(snapshot, FAR - 1), HF_UNKNOWN);
    ck_assert_int_eq(state_of(s, old), HF_XID_FORGOTTEN);
    hf_xid next = commit_ids(s, 1);
    ck_assert_uint_ge(next, FAR);
    ck_assert_int_eq(hf_snapshot_visible(snapshot, next), HF_INVISIBLE);
    ck_assert_int_eq(hf_snapshot_visible(snapshot_of(other), next), HF_VISIBLE);
}

TEST(an_advance_outlasts_a_reboot)
{
    struct daemon *daemon = start_with_state_dir();
    hf_session *s = session_open("restorer");

    ASSERT_OK(hf_xid_advance(s, FAR));
    hf_xid last = commit_ids(s, 5);
    session_close(s);
    reboot(daemon);
    ck_assert_uint_gt(commit_one_id(), last);
}

/* Snapshots and the log of inner ids keep only the low 32 bits of an id. */
TEST_LOOP(ids_are_right_across_a_power_of_two, 2)
{
    enum {
        COUNT = 10
    };
    DAEMON_START();
    hf_session *reader = session_open("reader"), *writers[COUNT];
    hf_xid outer[COUNT], inner[COUNT];

    ASSERT_OK(hf_xid_advance(reader, FAR + (UINT64_C(1) << (31 + _i)) - COUNT));
    for (int i = 0; i < COUNT; i++) {
        writers[i] = session_open("writer");
        outer[i] = begin_with_xid(writers[i]);
    }
    for (int i = 0; i < COUNT; i++) {
        inner[i] = begin_with_xid(writers[i]);
        ASSERT_OK(hf_commit(writers[i]));
        if (i % 2)
            ASSERT_OK(hf_commit(writers[i]));
    }
    hf_snapshot *snapshot = snapshot_of(reader);
    for (int i = 0; i < COUNT; i++) {
        ck_assert_int_eq(hf_snapshot_running(snapshot, outer[i]), i % 2 == 0);
        ck_assert_int_eq(hf_snapshot_running(snapshot, inner[i]), i % 2 == 0);
        ck_assert_int_eq(hf_snapshot_visible(snapshot, inner[i]),
                         i % 2 ? HF_VISIBLE : HF_INVISIBLE);
        ck_assert(!hf_snapshot_running(snapshot, outer[i] - (UINT64_C(1) << 32)));
    }
}
