/* What a session can still do once its table has been retired. */
#include "tests/client/common.h"
#include "tests/client/retire.h"

TEST(every_call_reports_the_loss)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000");
    hf_session *s = session_open("s");
    hf_key key = hf_relation(1, 1);
    size_t count;
    int fd;

    ASSERT_OK(hf_lock(s, key, HF_EXCLUSIVE, 0, 0));
    ck_assert(session_can_lock(s, key, HF_ROW_SHARE));
    retire(daemon);
    ASSERT_STATUS(hf_check(s), HF_LOST);
    ASSERT_STATUS(hf_lock(s, key, HF_EXCLUSIVE, 0, 0), HF_LOST);
    ASSERT_CONTAINS(hf_errmsg(s), "disconnect");
    ASSERT_STATUS(hf_lock(s, key, HF_ROW_SHARE, 0, 0), HF_LOST);
    ASSERT_STATUS(hf_lock_many(s, &key, 1, HF_SHARE, 0, 0), HF_LOST);
    ASSERT_STATUS(hf_mark_abandoned(s, key), HF_LOST);
    ASSERT_STATUS(hf_unlock(s, key, HF_EXCLUSIVE, 0), HF_LOST);
    ASSERT_STATUS(hf_unlock_all(s), HF_LOST);
    ASSERT_STATUS(hf_blockers(s, 1, NULL, 0, &count), HF_LOST);
    ASSERT_STATUS(hf_keep_fd(s, &fd), HF_LOST);
    ASSERT_STATUS(hf_extend_lock(s, key, 0, 0), HF_LOST);
    ASSERT_STATUS(hf_begin(s), HF_LOST);
    ck_assert(!hf_holds(s, key, HF_EXCLUSIVE));
}

TEST(transactions_still_end_and_release_their_resources)
{
    struct journal journal = {0};
    struct daemon *daemon = DAEMON_START("max_locks=1000");
    hf_session *s = session_open("s");
    hf_owner *owners[2];

    for (uint64_t depth = 0; depth < 2; depth++) {
        owners[depth] = hf_owner_current(s);
        ASSERT_OK(hf_begin(s));
        ASSERT_OK(hf_lock(s, hf_id(depth), HF_EXCLUSIVE, 0, 0));
        ASSERT_OK(
            hf_remember(hf_owner_current(s), journal_kind(&journal, HF_AFTER_LOCKS, 0), depth));
    }
    retire(daemon);
    ASSERT_STATUS(hf_abort(s), HF_LOST);
    ck_assert_ptr_eq(hf_owner_current(s), owners[1]);
    ck_assert_str_eq(journal_take(&journal), "1");
    ASSERT_STATUS(hf_commit(s), HF_LOST);
    ck_assert_ptr_eq(hf_owner_current(s), owners[0]);
    ck_assert_str_eq(journal_take(&journal), "0");
}

TEST(a_pending_request_does_not_keep_a_lost_transaction_open)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000");
    hf_session *s = session_open("s");
    hf_owner *outside = hf_owner_current(s);

    ASSERT_OK(hf_lock(session_open("holder"), hf_id(1), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_begin(s));
    ASSERT_STATUS(hf_lock(s, hf_id(1), HF_SHARE, HF_ASYNC, HF_FOREVER), HF_PENDING);
    retire(daemon);
    ASSERT_STATUS(hf_abort(s), HF_LOST);
    ck_assert_ptr_eq(hf_owner_current(s), outside);
    ASSERT_STATUS(hf_finish(s), HF_LOST);
}

TEST(a_reservation_and_forgetting_outlast_the_loss)
{
    struct journal journal = {0};
    struct daemon *daemon = DAEMON_START("max_locks=1000");
    const hf_resource_kind *kind = journal_kind(&journal, HF_AFTER_LOCKS, 0);
    hf_session *s = session_open("s");
    hf_owner *owner = hf_owner_current(s);

    ASSERT_OK(hf_remember(owner, kind, 1));
    ASSERT_OK(hf_reserve(owner));
    retire(daemon);
    ASSERT_OK(hf_remember(owner, kind, 2));
    ASSERT_OK(hf_forget(owner, kind, 1));
    session_close(s);
    ck_assert_str_eq(journal_take(&journal), "2");
}

static hf_status extend(hf_session *s, struct call *call)
{
    return hf_extend_lock(s, call->key, 0, HF_FOREVER);
}

TEST(every_kind_of_wait_ends)
{
    struct daemon *daemon = DAEMON_START("max_locks=1000");
    hf_session *holder = session_open("holder"), *sleeper = session_open("sleeper");
    hf_session *poller = session_open("poller");
    hf_key key = hf_id(1);

    ASSERT_OK(hf_lock(holder, key, HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_extend_lock(holder, key, 0, 0));
    ASSERT_STATUS(hf_lock(poller, key, HF_SHARE, HF_ASYNC, HF_FOREVER), HF_PENDING);
    struct background *lock = background_lock(sleeper, key, HF_SHARE);
    struct background *extension =
        background_start(session_open("extender"), extend, (struct call){.key = key});
    session_await_blocked(holder, hf_session_id(sleeper));
    WAIT_UNTIL(hf_extend_waiters(holder, key) == 1);
    retire(daemon);
    ASSERT_STATUS(background_result(lock), HF_LOST);
    ASSERT_STATUS(background_result(extension), HF_LOST);
    ASSERT_STATUS(session_await_finish(poller), HF_LOST);
}
