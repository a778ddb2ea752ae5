/*
 * A session that is preempted as it draws an id may offer, much later, a number that nobody was
 * given: one that was skipped, or whose drawer died. No outcome ever shows that it has lost.
 */
#include "client/core/state.h"
#include "shm/xid/horizon.h"
#include "tests/client/xid/ids.h"

static hf_session *reader, *late;
static hf_xid skipped, committed;

/* Leaves one transaction with a savepoint running, and an earlier savepoint in the log. */
static void skip_an_id(void)
{
    DAEMON_START();
    hf_session *writer = session_open("writer");

    reader = session_open("reader");
    late = session_open("late");
    begin_with_xid(writer);
    begin_with_xid(writer);
    ASSERT_OK(hf_commit(writer));
    ASSERT_OK(hf_commit(writer));
    skipped = xid_next(&writer->table);
    ASSERT_OK(hf_xid_advance(writer, skipped + 1));
    committed = commit_ids(writer, 1);
    begin_with_xid(writer);
    begin_with_xid(writer);
}

/* The two stores of xid_assign around a CAS that fails. */
static void offer(void)
{
    atomic_store(&late->table.xid_cells[late->agent.index], skipped << CELL_SHIFT | CELL_CANDIDATE);
}

static void withdraw(void)
{
    atomic_store(&late->table.xid_cells[late->agent.index], 0);
}

TEST(a_late_offer_does_not_take_a_snapshot_below_an_earlier_one)
{
    skip_an_id();
    snapshot_of(reader);
    offer();
    commit_ids(session_open("other"), 1);
    hf_snapshot *later = snapshot_of(reader);

    withdraw();
    ck_assert_uint_le(horizon_of(reader), hf_snapshot_xmin(later));
}

TEST(a_snapshot_that_counted_one_is_not_reused_once_the_horizon_has_passed_it)
{
    skip_an_id();
    offer();
    hf_snapshot_release(snapshot_of(reader));
    withdraw();
    hf_xid horizon = horizon_of(reader);

    ck_assert_uint_le(horizon, hf_snapshot_xmin(snapshot_of(reader)));
}

/* Whoever computed that horizon read the table before the offer, and was preempted. */
TEST(a_horizon_that_passes_one_changes_no_answer)
{
    skip_an_id();
    offer();
    hf_snapshot *snapshot = snapshot_of(reader);

    withdraw();
    atomic_store(&reader->table.header->xids.horizon, committed + 1);
    horizon_trim(&reader->agent);
    REQUIRE(!hf_snapshot_running(snapshot, committed));
    ck_assert_int_eq(hf_snapshot_visible(snapshot, committed), HF_VISIBLE);
}
