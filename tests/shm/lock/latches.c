/* A latch whose owner is stuck, or dead while there is no daemon. */
#include "shm/lock/bucket.h"
#include "shm/lock/lock.h"
#include "shm/lock/queue.h"
#include "shm/xid/horizon.h"
#include "tests/shm/inside.h"
#include "tests/support/actor.h"
#include "tests/support/process.h"

#include <unistd.h>

static void latch_key(struct latch *latch, const hf_session *s, hf_key key)
{
    REQUIRE(bucket_enter_by(latch, &s->agent, bucket_of(s, key), NO_DEADLINE));
}

TEST(a_release_in_a_stuck_bucket_takes_effect_when_the_latch_goes)
{
    DAEMON_START(SMALL_TABLE);
    hf_session *holder = session_open("holder"), *waiter = session_open("waiter");
    hf_session *stuck = session_open("stuck");
    hf_key key = hf_name("key");
    struct latch latch;

    ASSERT_OK(hf_lock(holder, key, HF_EXCLUSIVE, 0, 0));
    request_queue(waiter, key, HF_EXCLUSIVE);
    const struct record *record = &holder->table.records[record_index(holder, key, HF_EXCLUSIVE)];
    latch_key(&latch, stuck, key);
    ASSERT_OK(hf_unlock(holder, key, HF_EXCLUSIVE, 0));
    ck_assert(!hf_holds(holder, key, HF_EXCLUSIVE) && !record_is_free(record));
    ASSERT_STATUS(hf_finish(waiter), HF_PENDING);

    bucket_leave(&latch);
    ck_assert(record_is_free(record));
    ASSERT_OK(hf_finish(waiter));
}

TEST(waits_in_a_stuck_bucket_time_out_and_can_be_canceled)
{
    DAEMON_START(SMALL_TABLE);
    hf_session *holder = session_open("holder"), *quitter = session_open("quitter");
    hf_session *behind = session_open("behind"), *stuck = session_open("stuck");
    hf_key key = hf_id(1);
    struct latch latch;

    ASSERT_OK(hf_lock(holder, key, HF_SHARE, 0, 0));
    request_queue(quitter, key, HF_EXCLUSIVE);
    request_queue(behind, key, HF_SHARE);
    latch_key(&latch, stuck, key);
    hf_cancel(quitter);
    ASSERT_STATUS(hf_finish(quitter), HF_CANCELED);
    ASSERT_STATUS(hf_lock(quitter, key, HF_ACCESS_SHARE, 0, 20), HF_TIMEOUT);
    ASSERT_STATUS(hf_lock(quitter, key, HF_ACCESS_SHARE, 0, 0), HF_BUSY);
    ASSERT_STATUS(hf_finish(behind), HF_PENDING);

    bucket_leave(&latch);
    ASSERT_OK(hf_finish(behind));
    ck_assert_uint_eq(verify_as(holder)->records, 2);
}

/* The children sleep as release 0.1 does: one that is woken wakes nobody else. */
TEST(unlatching_wakes_every_sleeper_beside_an_old_library)
{
    DAEMON_START(SMALL_TABLE);
    hf_session *owner = session_open("owner");
    struct latch latch;
    pid_t sleepers[5];

    pose_as_old_library(session_open("old"));
    latch_key(&latch, owner, hf_id(1));
    uint64_t word = atomic_fetch_or(latch.word, BUCKET_SLEEPERS) | BUCKET_SLEEPERS;
    for (size_t i = 0; i < COUNT_OF(sleepers); i++) {
        sleepers[i] = child_fork();
        if (sleepers[i] == 0)
            _exit(futex_wait(latch.word, (uint32_t)word, NO_DEADLINE) != 0);
        WAIT_UNTIL(is_asleep(sleepers[i]));
    }
    bucket_leave(&latch);
    for (size_t i = 0; i < COUNT_OF(sleepers); i++)
        WAIT_UNTIL(child_has_ended(sleepers[i]));
}

TEST(a_stuck_bucket_is_reported_as_not_checked)
{
    DAEMON_START(SMALL_TABLE);
    hf_session *stuck = session_open("stuck");
    struct latch latch;

    latch_key(&latch, stuck, hf_id(1));
    struct program *tool = TOOL("verify");
    ck_assert_int_eq(tool->status, 1);
    ASSERT_CONTAINS(tool->out, scratch_printf("not checked: bucket %u:", latch.bucket));
    ck_assert(!strstr(tool->out, "violation"));
    bucket_leave(&latch);
    ck_assert_int_eq(TOOL("verify")->status, 0);
}

TEST(a_client_takes_over_a_dead_latch_while_the_daemon_is_down)
{
    struct daemon *daemon = DAEMON_START(SMALL_TABLE);
    hf_session *waiter = session_open("waiter"), *newcomer = session_open("newcomer");
    _Atomic int *step = scratch_shared(sizeof *step);
    hf_key key = hf_id(1);
    pid_t pid = child_fork();

    /* It dies having unlinked its hold, with the waiter yet to be granted. */
    if (pid == 0) {
        hf_session *s = session_open("doomed");
        struct latch latch;
        struct queue queue;

        ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
        uint32_t index = record_index(s, key, HF_EXCLUSIVE);
        *step = 1;
        WAIT_UNTIL(*step == 2);
        latch_key(&latch, s, key);
        queue_of_record(&queue, &latch, &s->table.records[index]);
        queue_remove(&queue, index);
        _exit(0);
    }
    WAIT_UNTIL(*step == 1);
    request_queue(waiter, key, HF_SHARE);
    daemon_kill(daemon);
    *step = 2;
    ck_assert_int_eq(child_wait(pid), 0);

    ASSERT_OK(hf_lock(newcomer, key, HF_SHARE, 0, HF_FOREVER));
    ASSERT_OK(hf_finish(waiter));
    assert_sound(newcomer);
    daemon_launch(daemon);
}

/* As if each session that cleared the mark had been killed before it told the daemon. */
TEST(marks_that_were_cleared_unannounced_leave_room_for_more)
{
    DAEMON_START("max_sessions=4", "max_locks=64", "xid_history=1000");
    hf_session *clearer = session_open("clearer");
    hf_key key = hf_id(1);

    for (int i = 0; i < 3 * CHUNK_RECORDS; i++) {
        hf_session *quitter = session_open("quitter");
        const struct slot *slot = &clearer->table.slots[quitter->agent.index];
        struct latch latch;
        struct queue queue;

        ASSERT_OK(hf_lock(quitter, key, HF_EXCLUSIVE, 0, 0));
        ASSERT_OK(hf_mark_abandoned(quitter, key));
        session_close(quitter);
        WAIT_UNTIL(slot->state == SLOT_FREE);
        latch_key(&latch, clearer, key);
        queue_of_key(&queue, &latch, key_make(KEY_ID, 1, 0), NULL);
        REQUIRE(queue.first[MODE_MARK] != 0);
        queue_remove(&queue, queue.first[MODE_MARK]);
        bucket_leave(&latch);
    }
}

TEST(a_refusal_in_a_stuck_bucket_says_why)
{
    DAEMON_START(SMALL_TABLE);
    hf_session *s = session_open("s"), *stuck = session_open("stuck");
    struct latch latch;

    ASSERT_OK(hf_lock(s, hf_name("key"), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_mark_abandoned(s, hf_name("key")));
    ASSERT_OK(hf_unlock(s, hf_name("key"), HF_EXCLUSIVE, 0));
    latch_key(&latch, stuck, hf_name("key"));
    ASSERT_STATUS(hf_lock(s, hf_name("key"), HF_EXCLUSIVE, 0, 0), HF_BUSY);
    ASSERT_CONTAINS(hf_errmsg(s), "a stopped process");
    ASSERT_CONTAINS(TOOL("clear", "key")->err, "a stopped process has the latch");
    bucket_leave(&latch);
    ck_assert_int_eq(TOOL("clear", "key")->status, 0);
}

TEST_LOOP(an_id_whose_bucket_is_stuck_is_aborted_and_the_next_is_given, 2)
{
    DAEMON_START(SMALL_TABLE);
    hf_session *s = session_open("s"), *stuck = session_open("stuck");
    hf_xid_state state;
    struct latch latch;
    hf_xid xid;

    if (_i == 1) {
        ASSERT_OK(hf_begin(s));
        ASSERT_OK(hf_xid_assign(s, &xid));
    }
    hf_xid unlucky = xid_next(&s->table);
    uint32_t bucket = key_bucket(&s->table, key_make(KEY_XID, unlucky, 0));
    REQUIRE(bucket_enter_by(&latch, &stuck->agent, bucket, NO_DEADLINE));
    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_xid_assign(s, &xid));
    bucket_leave(&latch);

    ck_assert_uint_gt(xid, unlucky);
    for (int depth = 0; depth <= _i; depth++)
        ASSERT_OK(hf_commit(s));
    ASSERT_OK(hf_xid_status(s, unlucky, &state));
    ck_assert_int_eq(state, HF_XID_ABORTED);
    ASSERT_OK(hf_xid_status(s, xid, &state));
    ck_assert_int_eq(state, HF_XID_COMMITTED);
}

TEST(a_session_whose_descriptor_became_anothers_does_not_take_that_for_dead)
{
    DAEMON_START(SMALL_TABLE);
    hf_session *s = session_open("s"), *later = session_open("later");
    struct latch latch;

    REQUIRE(dup2(later->agent.liveness.fd, s->agent.liveness.fd) >= 0);
    latch_key(&latch, later, hf_id(1));
    ASSERT_STATUS(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0), HF_BUSY);
    bucket_leave(&latch);
}

TEST(a_dead_waiter_in_a_stuck_bucket_loses_its_other_locks)
{
    DAEMON_START(SMALL_TABLE);
    hf_session *stuck = session_open("stuck"), *successor = session_open("successor");
    struct actor *waiter = actor_start("waiter");
    struct latch latch;

    ASSERT_OK(hf_lock(stuck, hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(actor_lock(waiter, hf_id(2), HF_EXCLUSIVE, 0));
    actor_queue(waiter, hf_id(1), HF_EXCLUSIVE);
    latch_key(&latch, stuck, hf_id(1));
    child_kill(waiter->pid);
    ASSERT_OK(hf_lock(successor, hf_id(2), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));

    bucket_leave(&latch);
    ASSERT_OK(hf_unlock(stuck, hf_id(1), HF_EXCLUSIVE, 0));
    ASSERT_OK(hf_lock(successor, hf_id(1), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
}
