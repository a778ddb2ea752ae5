/* Waiting in an event loop: HF_ASYNC, hf_fd and hf_finish. */
#include "tests/client/common.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

static struct daemon *server;
static hf_session *holder, *s;
static hf_key key;

static void hold_the_key(void)
{
    server = DAEMON_START("max_locks=1000");
    holder = session_open("holder");
    s = session_open("asynchronous");
    key = hf_name("contended");
    ASSERT_OK(hf_lock(holder, key, HF_EXCLUSIVE, 0, 0));
}

static void request(unsigned flags, int64_t timeout_ms)
{
    ASSERT_STATUS(hf_lock(s, key, HF_EXCLUSIVE, HF_ASYNC | flags, timeout_ms), HF_PENDING);
}

static bool is_readable(int timeout_ms)
{
    return poll(&(struct pollfd){.fd = hf_fd(s), .events = POLLIN}, 1, timeout_ms) == 1;
}

TEST(a_request_that_need_not_wait_is_answered_at_once)
{
    hold_the_key();
    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, HF_ASYNC, HF_FOREVER));
    ASSERT_STATUS(hf_lock(s, key, HF_EXCLUSIVE, HF_ASYNC, 0), HF_BUSY);
    ck_assert(!is_readable(0));
    ASSERT_STATUS(hf_finish(s), HF_STATE);
    ASSERT_OK(hf_unlock(s, hf_id(1), HF_EXCLUSIVE, 0));
}

TEST(one_descriptor_and_one_thread_serve_every_request)
{
    hold_the_key();
    int fd = hf_fd(s);
    for (int round = 0; round < 20; round++) {
        request(0, HF_FOREVER);
        ASSERT_STATUS(hf_finish(s), HF_PENDING);
        ck_assert(!is_readable(0) && !hf_holds(s, key, HF_EXCLUSIVE));
        ck_assert_uint_eq(session_blocker_count(holder, hf_session_id(s)), 1);
        ASSERT_OK(hf_unlock_all(holder));
        ck_assert(is_readable(WAIT_LIMIT_MS));
        ASSERT_OK(hf_finish(s));
        ck_assert(!is_readable(0) && hf_holds(s, key, HF_EXCLUSIVE));
        ASSERT_STATUS(hf_finish(s), HF_STATE);
        ASSERT_OK(hf_unlock(s, key, HF_EXCLUSIVE, 0));
        ASSERT_OK(hf_lock(holder, key, HF_EXCLUSIVE, 0, 0));
    }
    ck_assert_int_eq(hf_fd(s), fd);
    ck_assert_uint_le(proc_entry_count("task"), 2);
}

TEST(finishing_works_without_polling_the_descriptor)
{
    hf_status status;

    hold_the_key();
    for (int round = 0; round < 200; round++) {
        request(0, HF_FOREVER);
        ASSERT_OK(hf_unlock_all(holder));
        WAIT_UNTIL((status = hf_finish(s)) != HF_PENDING);
        ASSERT_OK(status);
        ASSERT_OK(hf_unlock_all(s));
        ASSERT_OK(hf_lock(holder, key, HF_EXCLUSIVE, 0, 0));
        REQUIRE(!is_readable(0));
    }
}

TEST(a_pending_request_times_out)
{
    char name[] = "contended";

    hold_the_key();
    int64_t start_ms = now_ms();
    ASSERT_STATUS(hf_lock(s, hf_name(name), HF_SHARE, HF_ASYNC, 20), HF_PENDING);
    memset(name, 'x', sizeof(name) - 1);
    ASSERT_STATUS(session_await_finish(s), HF_TIMEOUT);
    ck_assert_int_ge(now_ms() - start_ms, 20);
    ASSERT_CONTAINS(hf_errmsg(s), "contended");
    ASSERT_CONTAINS(hf_errmsg(s), "holder");
    ASSERT_OK(hf_unlock_all(holder));
    ck_assert(session_can_lock(holder, key, HF_EXCLUSIVE));
}

TEST(a_canceled_request_is_held_and_reported_or_not_held)
{
    hold_the_key();
    request(0, HF_FOREVER);
    hf_cancel(s);
    ASSERT_STATUS(session_await_finish(s), HF_CANCELED);
    for (int round = 0; round < 300; round++) {
        request(0, HF_FOREVER);
        if (round % 2)
            hf_cancel(s);
        ASSERT_OK(hf_unlock_all(holder));
        if (round % 2 == 0)
            hf_cancel(s);
        hf_status status = session_await_finish(s);
        REQUIRE(status == HF_OK || status == HF_CANCELED);
        REQUIRE(hf_holds(s, key, HF_EXCLUSIVE) == (status == HF_OK));
        REQUIRE(session_can_lock(holder, key, HF_EXCLUSIVE) == (status != HF_OK));
        hf_cancel_clear(s);
        ASSERT_OK(hf_unlock_all(s));
        ASSERT_OK(hf_lock(holder, key, HF_EXCLUSIVE, 0, 0));
    }
}

TEST(holds_cannot_change_until_the_request_is_finished)
{
    hf_key held = hf_id(1);
    hf_owner *child;

    hold_the_key();
    ASSERT_OK(hf_begin(s));
    ASSERT_OK(hf_owner_create(hf_owner_current(s), "child", &child));
    ASSERT_OK(hf_lock(s, held, HF_EXCLUSIVE, 0, 0));
    request(0, HF_FOREVER);
    /* While it waits, and again once it has been granted. */
    for (int round = 0; round < 2; round++) {
        ASSERT_STATUS(hf_lock(s, held, HF_EXCLUSIVE, 0, 0), HF_STATE);
        ASSERT_CONTAINS(hf_errmsg(s), "hf_finish");
        ASSERT_STATUS(hf_lock(s, hf_id(2), HF_EXCLUSIVE, HF_ASYNC, HF_FOREVER), HF_STATE);
        ASSERT_STATUS(hf_unlock(s, held, HF_EXCLUSIVE, 0), HF_STATE);
        ASSERT_STATUS(hf_lock_many(s, &held, 1, HF_SHARE, 0, 0), HF_STATE);
        ASSERT_STATUS(hf_unlock_all(s), HF_STATE);
        ASSERT_STATUS(hf_extend_lock(s, held, 0, 0), HF_STATE);
        ASSERT_STATUS(hf_owner_end(child, false), HF_STATE);
        ASSERT_STATUS(hf_commit(s), HF_STATE);
        ASSERT_STATUS(hf_abort(s), HF_STATE);
        ASSERT_OK(hf_check(s));
        ck_assert(hf_holds(s, held, HF_EXCLUSIVE));
        ASSERT_OK(hf_unlock_all(holder));
        ck_assert(is_readable(WAIT_LIMIT_MS));
    }
    ASSERT_OK(hf_finish(s));
    ASSERT_OK(hf_commit(s));
    ck_assert(session_can_lock(holder, key, HF_EXCLUSIVE));
}

TEST(a_finished_request_has_the_scope_that_it_asked_for)
{
    hold_the_key();
    ASSERT_OK(hf_begin(s));
    request(HF_SESSION, HF_FOREVER);
    ASSERT_OK(hf_unlock_all(holder));
    ASSERT_OK(session_await_finish(s));
    ASSERT_OK(hf_abort(s));
    ck_assert(!session_can_lock(holder, key, HF_SHARE));
}

TEST_LOOP(disconnecting_drops_a_request_whether_waiting_or_granted, 2)
{
    hold_the_key();
    request(0, HF_FOREVER);
    if (_i) {
        ASSERT_OK(hf_unlock_all(holder));
        ck_assert(is_readable(WAIT_LIMIT_MS));
    }
    session_close(s);
    ASSERT_OK(hf_unlock_all(holder));
    ck_assert(session_can_lock(holder, key, HF_EXCLUSIVE));
}

TEST(requests_work_while_the_daemon_is_down)
{
    hold_the_key();
    daemon_kill(server);
    request(0, 1);
    ASSERT_STATUS(session_await_finish(s), HF_TIMEOUT);
    request(0, HF_FOREVER);
    ASSERT_OK(hf_unlock_all(holder));
    ASSERT_OK(session_await_finish(s));
}

/* A thread that did not block it would take the signal, and the process would die. */
TEST(the_helper_thread_takes_no_signals)
{
    sigset_t set, before;

    hold_the_key();
    request(0, 1);
    ASSERT_STATUS(session_await_finish(s), HF_TIMEOUT);
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    REQUIRE(pthread_sigmask(SIG_BLOCK, &set, &before) == 0);
    ck_assert(!sigismember(&before, SIGUSR1));
    REQUIRE(kill(getpid(), SIGUSR1) == 0);
    request(0, 1);
    ASSERT_STATUS(session_await_finish(s), HF_TIMEOUT);
    ck_assert_int_eq(sigtimedwait(&set, NULL, &(struct timespec){0}), SIGUSR1);
}

TEST(a_fork_child_leaves_a_pending_request_alone)
{
    hold_the_key();
    request(0, HF_FOREVER);
    pid_t child = child_fork();
    if (child == 0) {
        ASSERT_STATUS(hf_finish(s), HF_FORKED);
        hf_cancel(s);
        hf_disconnect(s);
        _exit(0);
    }
    ck_assert_int_eq(child_wait(child), 0);
    ASSERT_STATUS(hf_finish(s), HF_PENDING);
    ASSERT_OK(hf_unlock_all(holder));
    ASSERT_OK(session_await_finish(s));
}

/* Only the first two are woken to come for the lock, so behind two it is the thread that asks. */
TEST_LOOP(stopped_readers_do_not_hold_up_a_reader_behind_them, 2)
{
    hold_the_key();
    for (int stopped = 0; stopped <= _i; stopped++) {
        struct actor *reader = actor_start("stopped");

        actor_queue(reader, key, HF_SHARE);
        WAIT_UNTIL(is_asleep(reader->pid));
        child_stop(reader->pid);
    }
    ASSERT_STATUS(hf_lock(s, key, HF_SHARE, HF_ASYNC, HF_FOREVER), HF_PENDING);
    ASSERT_OK(hf_unlock_all(holder));
    ck_assert(is_readable(WAIT_LIMIT_MS));
    ASSERT_OK(hf_finish(s));
}

TEST(a_timeout_tells_the_place_in_the_queue)
{
    hold_the_key();
    actor_queue(actor_start("first"), key, HF_EXCLUSIVE);
    actor_queue(actor_start("second"), key, HF_SHARE);
    request(0, 1);
    ck_assert(is_readable(WAIT_LIMIT_MS));
    ASSERT_STATUS(hf_finish(s), HF_TIMEOUT);
    ASSERT_CONTAINS(hf_errmsg(s), "number 3 in the queue");
}
