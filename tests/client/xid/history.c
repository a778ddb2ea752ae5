/* How long outcomes are kept, and what happens when they cannot be. */
#include "tests/client/xid/ids.h"

#include <sys/stat.h>

enum {
    SMALLEST_CAPACITY = 2 * 1024 * 1024, /* of ids, whatever xid_history is */
    KIB = 1024,
};

static long table_bytes(const struct daemon *daemon)
{
    struct stat table;

    REQUIRE(stat(scratch_printf("%s/table", daemon->dir), &table) == 0);
    return table.st_blocks * 512;
}

TEST(the_latest_ids_are_remembered_and_older_ones_forgotten)
{
    DAEMON_START("xid_history=1000");
    hf_session *s = session_open("s");
    hf_xid oldest = commit_ids(s, 1);

    commit_ids(s, 999);
    ck_assert_int_eq(state_of(s, oldest), HF_XID_COMMITTED);
    commit_ids(s, 1);
    ck_assert_int_eq(state_of(s, oldest), HF_XID_FORGOTTEN);
    ck_assert_int_eq(state_of(s, oldest + 1), HF_XID_COMMITTED);
    ASSERT_OK(hf_xid_wait(s, oldest, 0, 0));

    commit_ids(s, 600000);
    hf_snapshot *snapshot = snapshot_of(s);
    ck_assert(!hf_snapshot_running(snapshot, oldest));
    ck_assert_int_eq(hf_snapshot_visible(snapshot, oldest), HF_UNKNOWN);
}

TEST(nothing_at_or_above_the_horizon_is_forgotten)
{
    DAEMON_START("xid_history=1000");
    hf_session *s = session_open("writer"), *reader = session_open("reader");
    hf_snapshot *snapshot = snapshot_of(reader);
    hf_xid committed = commit_ids(s, 1);
    hf_xid aborted = begin_with_xid(s);

    ASSERT_OK(hf_abort(s));
    commit_ids(s, 600000);
    ck_assert_int_eq(state_of(s, committed), HF_XID_COMMITTED);
    ck_assert_int_eq(state_of(s, aborted), HF_XID_ABORTED);
    hf_snapshot_release(snapshot);
    ck_assert_int_eq(state_of(s, committed), HF_XID_FORGOTTEN);
}

/* Commits ids, inner ones if asked, until one is refused. Leaves the transactions open. */
static unsigned fill_history(hf_session *s, int depth)
{
    for (unsigned count = 0; count <= SMALLEST_CAPACITY; count++) {
        hf_xid xid;

        for (int i = 0; i < depth; i++)
            ASSERT_OK(hf_begin(s));
        hf_status status = hf_xid_assign(s, &xid);
        if (status == HF_FULL)
            return count;
        ASSERT_OK(status);
        for (int i = 0; i < depth; i++)
            ASSERT_OK(hf_commit(s));
    }
    FAIL("the history never filled");
}

/* Held back by a snapshot, by a running id, and by a snapshot while inner ids are given. */
TEST_LOOP(a_full_history_names_the_oldest_session_and_recovers, 3)
{
    DAEMON_START("xid_history=1000");
    struct actor *oldest = actor_start("the oldest"), *younger = actor_start("younger");
    hf_session *s = session_open("writer");

    ASSERT_OK(actor_do(oldest, hf_begin));
    if (_i == 1)
        actor_begin_with_xid(oldest);
    else
        actor_take_snapshot(oldest);
    hf_xid first = commit_ids(s, 1);
    actor_take_snapshot(younger);
    ck_assert_uint_gt(fill_history(s, _i == 2 ? 2 : 1), 200000);
    ASSERT_CONTAINS(hf_errmsg(s), scratch_printf("%d", oldest->pid));
    ASSERT_CONTAINS(hf_errmsg(s), "the oldest");
    ASSERT_CONTAINS(hf_errmsg(s), "xid_history");
    ck_assert_int_eq(state_of(s, first), HF_XID_COMMITTED);
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));

    actor_finish(younger);
    actor_finish(oldest);
    hf_xid next = xid_of(s);
    ASSERT_OK(hf_commit(s));
    if (_i == 2)
        ASSERT_OK(hf_commit(s));
    ck_assert_int_eq(state_of(s, next), HF_XID_COMMITTED);
}

TEST(outcomes_stay_right_as_the_history_goes_round)
{
    DAEMON_START("xid_history=1000");
    hf_session *s = session_open("s");

    for (unsigned i = 0; i < SMALLEST_CAPACITY + 300000; i++) {
        hf_xid xid = begin_with_xid(s);
        bool commit = i % 3 != 0;

        REQUIRE(i % 61 != 0 || state_of(s, xid) == HF_XID_RUNNING);
        ASSERT_OK(commit ? hf_commit(s) : hf_abort(s));
        REQUIRE(i % 61 != 0 || state_of(s, xid) == (commit ? HF_XID_COMMITTED : HF_XID_ABORTED));
    }
}

/* With no further ids given, after the reader lets go and after it is killed. */
TEST_LOOP(the_historys_memory_goes_back, 2)
{
    struct daemon *daemon = DAEMON_START("xid_history=1000");
    struct actor *reader = actor_start("reader");
    hf_session *s = session_open("writer");

    commit_ids(s, 20000);
    long before = table_bytes(daemon);
    ASSERT_OK(actor_do(reader, hf_begin));
    actor_take_snapshot(reader);
    commit_ids(s, 1500000);
    ck_assert_int_ge(table_bytes(daemon), before + 300L * KIB);
    ck_assert_int_le(table_bytes(daemon), before + 500L * KIB); /* two bits an id */
    if (_i)
        child_kill(reader->pid);
    else
        ASSERT_OK(actor_do(reader, hf_commit));
    WAIT_UNTIL(table_bytes(daemon) <= before + 128L * KIB);
}

/* Whichever of the two ends last. */
TEST_LOOP(it_goes_back_after_a_long_transaction_and_a_snapshot_that_saw_it_running, 2)
{
    struct daemon *daemon = DAEMON_START("xid_history=1000");
    hf_session *s = session_open("writer"), *slow = session_open("slow");

    commit_ids(s, 20000);
    begin_with_xid(slow);
    hf_snapshot *snapshot = snapshot_of(session_open("reader"));
    commit_ids(s, 1500000);
    long peak = table_bytes(daemon);
    if (_i)
        hf_snapshot_release(snapshot);
    ASSERT_OK(hf_commit(slow));
    if (!_i)
        hf_snapshot_release(snapshot);
    ck_assert_int_le(table_bytes(daemon), peak - 256L * KIB);
}

TEST(a_young_snapshot_does_not_inherit_an_old_ones_hold)
{
    DAEMON_START("xid_history=1000");
    hf_session *s = session_open("writer");
    hf_snapshot *old = snapshot_of(session_open("old"));
    hf_xid first = commit_ids(s, 1);

    fill_history(s, 1);
    hf_snapshot *young = snapshot_of(session_open("young"));
    ck_assert_int_eq(hf_snapshot_visible(young, first), HF_VISIBLE);
    hf_snapshot_release(old);
    hf_xid next = xid_of(s);
    ck_assert_int_eq(hf_snapshot_visible(young, first), HF_UNKNOWN);
    ck_assert_int_eq(hf_snapshot_visible(young, next - 1), HF_VISIBLE);
}
