/* hf_sem_acquire and hf_sem_release: arguments, owners, and the ways in which a wait ends. */
#include "shm/semaphore/wait.h"
#include "tests/client/semaphore/common.h"

static hf_session *a, *b;

static void start(void)
{
    DAEMON_START(SMALL_TABLE);
    a = session_open("first");
    b = session_open("second");
}

TEST(bad_arguments_take_no_permit)
{
    start();
    ASSERT_STATUS(hf_sem_acquire(NULL, GPU, 1, 1, NULL, 0, 0), HF_INVALID);
    ASSERT_STATUS(hf_sem_release(NULL, GPU, 0, 0), HF_INVALID);
    /* The second round begins on the uncontended path. */
    for (int round = 0; round < 2; round++) {
        ASSERT_STATUS(try_for(a, 0, 1), HF_INVALID);
        ASSERT_STATUS(try_for(a, 65537, 1), HF_INVALID);
        ASSERT_CONTAINS(hf_errmsg(a), "1 to 65536 permits");
        ASSERT_STATUS(try_for(a, 3, 0), HF_INVALID);
        ASSERT_STATUS(try_for(a, 3, 4), HF_INVALID);
        ASSERT_STATUS(hf_sem_acquire(a, GPU, 3, 1, NULL, HF_ROBUST, 0), HF_INVALID);
        ASSERT_STATUS(hf_sem_acquire(a, GPU, 3, 1, NULL, 0, -1), HF_INVALID);
        ASSERT_STATUS(hf_sem_acquire(a, hf_name(""), 3, 1, NULL, 0, 0), HF_INVALID);
        ASSERT_STATUS(hf_sem_release(a, GPU, 0, HF_ASYNC), HF_INVALID);
        ASSERT_STATUS(hf_sem_release(a, hf_name(""), 0, 0), HF_INVALID);
        ck_assert_uint_eq(take(a, 65536), 0);
        ASSERT_STATUS(hf_sem_release(a, GPU, 65536, 0), HF_NOT_HELD);
        ASSERT_STATUS(hf_sem_release(b, GPU, 0, 0), HF_NOT_HELD);
        ASSERT_OK(hf_sem_release(a, GPU, 0, 0));
        ASSERT_STATUS(hf_sem_release(a, GPU, 0, 0), HF_NOT_HELD);
    }
}

TEST_LOOP(a_semaphore_and_a_lock_of_one_key_are_unrelated, KEY_KINDS)
{
    hf_key key = key_of_kind(_i, 7);

    start();
    ASSERT_OK(hf_sem_acquire(a, key, 1, 1, NULL, 0, 0));
    ASSERT_STATUS(hf_unlock(a, key, HF_EXCLUSIVE, 0), HF_NOT_HELD);
    ASSERT_OK(hf_lock(b, key, HF_ACCESS_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(hf_sem_acquire(b, key, 1, 1, NULL, 0, 0), HF_BUSY);
    ASSERT_OK(hf_sem_release(a, key, 0, 0));
    ASSERT_OK(hf_sem_acquire(a, key, 1, 1, NULL, 0, 0));
}

TEST(permits_go_with_their_owner)
{
    start();
    ASSERT_OK(hf_begin(a));
    ck_assert_uint_eq(take(a, 4), 0);
    ASSERT_OK(hf_sem_acquire(a, GPU, 4, 1, NULL, HF_SESSION, 0));
    ASSERT_STATUS(hf_sem_release(a, GPU, 1, 0), HF_NOT_HELD);
    ASSERT_CONTAINS(hf_errmsg(a), "release it with HF_SESSION");
    ASSERT_OK(hf_begin(a));
    ck_assert_uint_eq(take(a, 4), 2);
    ASSERT_STATUS(hf_sem_release(a, GPU, 0, 0), HF_NOT_HELD);
    ASSERT_OK(hf_commit(a));
    ASSERT_OK(hf_begin(a));
    ck_assert_uint_eq(take(a, 4), 3);
    ASSERT_OK(hf_abort(a));
    ck_assert_uint_eq(take(b, 4), 3);
    ASSERT_OK(hf_sem_release(a, GPU, 2, 0));
    ASSERT_OK(hf_commit(a));
    ck_assert_uint_eq(take(b, 4), 0);
    ck_assert_uint_eq(take(b, 4), 2);
    ASSERT_STATUS(try_for(b, 4, 1), HF_BUSY);
    ASSERT_OK(hf_unlock_all(a));
    ck_assert_uint_eq(take(b, 4), 1);
    session_close(b);
    ASSERT_OK(try_for(a, 4, 4));
}

TEST(a_wait_that_times_out_or_is_canceled_leaves_nothing)
{
    uint32_t permits[2] = {9, 9};

    start();
    take(a, 2);
    ASSERT_STATUS(hf_sem_acquire(b, GPU, 2, 2, permits, 0, 1), HF_TIMEOUT);
    ASSERT_CONTAINS(hf_errmsg(b), "1 ms waiting for 2 of the 2 permits of semaphore name \"a sem");
    ASSERT_CONTAINS(hf_errmsg(b), "\"first\"");
    queue_for(b, 2, 2, permits);
    ASSERT_STATUS(try_for(b, 2, 1), HF_STATE);
    ASSERT_STATUS(try_for(a, 2, 1), HF_BUSY);
    ASSERT_CONTAINS(hf_errmsg(a), "\"second\") is ahead in the queue");
    hf_cancel(b);
    ASSERT_STATUS(session_await_finish(b), HF_CANCELED);
    ck_assert(permits[0] == 9 && b->pool.held == 0);
    queue_for(b, 2, 2, permits);
    session_close(b);
    ck_assert_uint_eq(take(a, 2), 1);
}

TEST(blockers_are_the_holders_below_the_limit_and_the_waiters_ahead)
{
    uint64_t ids[4];
    size_t count;

    start();
    hf_session *high = session_open("high"), *last = session_open("last");
    hf_session *observer = session_open("observer");
    take(a, 2);
    take(high, 2);
    queue_for(b, 1, 1, NULL);
    queue_for(last, 2, 1, NULL);
    ASSERT_OK(hf_blockers(observer, hf_session_id(b), ids, 4, &count));
    ck_assert(count == 1 && ids[0] == hf_session_id(a));
    ck_assert_uint_eq(session_blocker_count(observer, hf_session_id(last)), 3);
}

TEST(a_wait_can_be_moved_ahead_or_broken)
{
    struct wait large, small;
    uint32_t permit;

    start();
    hf_session *c = session_open("third");
    take(a, 2);
    queue_for(b, 2, 2, NULL);
    queue_for(c, 2, 1, &permit);
    REQUIRE(wait_read(&a->table, b->agent.index, &large));
    REQUIRE(wait_read(&a->table, c->agent.index, &small));
    WAIT_UNTIL(semaphore_wait_move(&a->agent, &large, &small) == WAIT_GONE);
    WAIT_UNTIL(semaphore_wait_move(&a->agent, &small, &large) == WAIT_CHANGED);
    ASSERT_OK(session_await_finish(c));
    ck_assert_uint_eq(permit, 1);
    ck_assert_int_eq(semaphore_wait_break(&a->agent, &small, "too late"), WAIT_GONE);
    /* A client must open another slot's report before it can write there. */
    table_reach_slot(&a->table, b->agent.index);
    WAIT_UNTIL(semaphore_wait_break(&a->agent, &large, "the report") == WAIT_CHANGED);
    ASSERT_STATUS(session_await_finish(b), HF_DEADLOCK);
    ck_assert_str_eq(hf_errmsg(b), "the report");
}

TEST(a_table_without_the_feature_refuses_until_a_daemon_adds_it)
{
    struct daemon *daemon = DAEMON_START(SMALL_TABLE);

    a = session_open("first");
    daemon_kill(daemon);
    a->table.header->features = 0;
    ASSERT_STATUS(try_for(a, 1, 1), HF_VERSION);
    ASSERT_CONTAINS(hf_errmsg(a), "upgrade holdfastd");
    daemon_launch(daemon);
    ASSERT_OK(try_for(a, 1, 1));
}
