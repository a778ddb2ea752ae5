/* Many waits in one event loop. */
#include "tests/client/common.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    CROWD = 300,
    FUTEX_WAITV = 449,
};

static hf_session *holder, *s;
static hf_poller *poller;

static void set_up(void)
{
    DAEMON_START("max_locks=10000");
    holder = session_open("holder");
    s = session_open("waiter");
    ASSERT_OK(hf_lock(holder, hf_id(0), HF_EXCLUSIVE, 0, 0));
    ASSERT_OK(hf_poller_create(&poller));
}

static void request(hf_session *session, hf_mode mode, int64_t timeout_ms)
{
    ASSERT_STATUS(hf_lock(session, hf_id(0), mode, HF_ASYNC, timeout_ms), HF_PENDING);
}

static bool is_readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}

static void *await_report(void)
{
    void *data = NULL;

    REQUIRE(is_readable(hf_poller_fd(poller), WAIT_LIMIT_MS));
    REQUIRE(hf_poller_ready(poller, &data, 1) == 1);
    return data;
}

static void assert_no_report(void)
{
    void *data;

    REQUIRE(!is_readable(hf_poller_fd(poller), 0));
    REQUIRE(hf_poller_ready(poller, &data, 1) == 0);
}

/* Makes this thread, and those that it starts, see the kernel of Linux 5.14. */
static void remove_futex_waitv(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FUTEX_WAITV, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(steps), steps};

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
        test_skip("seccomp is not available");
}

static bool has_futex_waitv(void)
{
    return syscall(FUTEX_WAITV, NULL, 0, 0, NULL, 0) < 0 && errno == EINVAL;
}

TEST_LOOP(a_crowd_takes_turns_with_futex_waitv_and_without, 2)
{
    static hf_session *crowd[CROWD];

    set_up();
    if (_i == 1)
        remove_futex_waitv();
    size_t threads = proc_entry_count("task");
    for (size_t i = 0; i < CROWD; i++) {
        ASSERT_OK(hf_connect(NULL, "one of many", &crowd[i]));
        ASSERT_OK(hf_poller_add(poller, crowd[i], &crowd[i]));
        request(crowd[i], HF_EXCLUSIVE, HF_FOREVER);
    }
    size_t watchers = has_futex_waitv() ? 3 : CROWD;
    ck_assert_uint_ge(proc_entry_count("task"), threads + watchers);
    ck_assert_uint_le(proc_entry_count("task"), threads + watchers + SANITIZED);
    assert_no_report();
    ASSERT_OK(hf_unlock_all(holder));
    for (size_t i = 0; i < CROWD; i++) {
        REQUIRE(await_report() == &crowd[i]);
        assert_no_report();
        ASSERT_OK(hf_finish(crowd[i]));
        hf_disconnect(crowd[i]);
    }
    WAIT_UNTIL(proc_entry_count("task") <= threads + SANITIZED);
    hf_poller_destroy(poller);
}

TEST_LOOP(timeouts_and_cancels_are_reported_once_each, 2)
{
    set_up();
    if (_i == 1)
        remove_futex_waitv();
    ASSERT_OK(hf_poller_add(poller, s, s));
    for (int round = 0; round < 20; round++) {
        request(s, HF_SHARE, round % 2 ? 1 : HF_FOREVER);
        if (round % 2 == 0) {
            ASSERT_STATUS(hf_finish(s), HF_PENDING);
            hf_cancel(s);
        }
        REQUIRE(await_report() == s);
        assert_no_report();
        ASSERT_STATUS(hf_finish(s), round % 2 ? HF_TIMEOUT : HF_CANCELED);
    }
    hf_poller_destroy(poller);
}

TEST(a_result_from_before_the_session_was_added_is_reported)
{
    set_up();
    request(s, HF_SHARE, 1);
    ck_assert(is_readable(hf_fd(s), WAIT_LIMIT_MS));
    ASSERT_OK(hf_poller_add(poller, s, s));
    ck_assert_ptr_eq(await_report(), s);
    ASSERT_OK(hf_poller_remove(poller, s));
    ASSERT_OK(hf_poller_add(poller, s, s));
    assert_no_report();
    hf_poller_destroy(poller);
}

TEST(a_descriptor_that_is_asked_for_after_the_result_is_readable)
{
    set_up();
    ASSERT_OK(hf_poller_add(poller, s, s));
    request(s, HF_SHARE, 1);
    await_report();
    ck_assert(is_readable(hf_fd(s), 0));
    hf_poller_destroy(poller);
}

TEST_LOOP(finishing_removing_and_disconnecting_withdraw_a_report, 3)
{
    set_up();
    ASSERT_OK(hf_poller_add(poller, s, s));
    request(s, HF_SHARE, 1);
    ck_assert(is_readable(hf_poller_fd(poller), WAIT_LIMIT_MS));
    if (_i == 0)
        ASSERT_STATUS(hf_finish(s), HF_TIMEOUT);
    else if (_i == 1)
        ASSERT_OK(hf_poller_remove(poller, s));
    else
        session_close(s);
    assert_no_report();
    hf_poller_destroy(poller);
}

TEST(a_request_that_need_not_wait_takes_no_thread_or_descriptor)
{
    set_up();
    size_t threads = proc_entry_count("task"), descriptors = proc_entry_count("fd");
    ASSERT_OK(hf_lock(s, hf_id(1), HF_SHARE, HF_ASYNC, HF_FOREVER));
    ASSERT_OK(hf_lock(holder, hf_id(1), HF_SHARE, HF_ASYNC, HF_FOREVER));
    ck_assert_uint_eq(proc_entry_count("task"), threads);
    ck_assert_uint_eq(proc_entry_count("fd"), descriptors);
    hf_poller_destroy(poller);
}

TEST(a_session_is_in_one_poller_at_most)
{
    hf_poller *other;

    set_up();
    ASSERT_OK(hf_poller_create(&other));
    ASSERT_OK(hf_poller_add(other, s, NULL));
    ASSERT_STATUS(hf_poller_add(other, s, NULL), HF_STATE);
    ASSERT_STATUS(hf_poller_add(poller, s, NULL), HF_STATE);
    ASSERT_STATUS(hf_poller_remove(poller, s), HF_STATE);
    hf_poller_destroy(other);
    ASSERT_OK(hf_poller_add(poller, s, NULL));
    ASSERT_STATUS(hf_poller_add(NULL, s, NULL), HF_INVALID);
    ASSERT_STATUS(hf_poller_add(poller, NULL, NULL), HF_INVALID);
    ASSERT_STATUS(hf_poller_create(NULL), HF_INVALID);
    hf_poller_destroy(poller);
    hf_poller_destroy(NULL);
}

TEST(a_fork_child_can_only_destroy_a_poller_but_may_make_its_own)
{
    set_up();
    ASSERT_OK(hf_poller_add(poller, s, s));
    request(s, HF_SHARE, 1);
    ck_assert(is_readable(hf_poller_fd(poller), WAIT_LIMIT_MS));
    pid_t child = child_fork();
    if (child == 0) {
        void *data;

        REQUIRE(hf_poller_fd(poller) == -1 && hf_poller_ready(poller, &data, 1) == 0);
        ASSERT_STATUS(hf_poller_remove(poller, s), HF_FORKED);
        hf_poller_destroy(poller);
        ASSERT_OK(hf_poller_create(&poller));
        ASSERT_STATUS(hf_poller_add(poller, s, s), HF_FORKED);
        hf_disconnect(s);
        if (!SANITIZED) { /* which forbids threads in the child of a process with threads */
            ASSERT_OK(hf_connect(NULL, "child", &s));
            ASSERT_OK(hf_poller_add(poller, s, s));
            request(s, HF_SHARE, 1);
            REQUIRE(await_report() == s);
        }
        _exit(0);
    }
    ck_assert_int_eq(child_wait(child), 0);
    ck_assert_ptr_eq(await_report(), s);
    hf_poller_destroy(poller);
}

static hf_status time_out_often(hf_session *session, struct call *call)
{
    for (int round = 0; round < 50; round++) {
        ASSERT_STATUS(hf_lock(session, call->key, HF_SHARE, HF_ASYNC, 1), HF_PENDING);
        ASSERT_STATUS(session_await_finish(session), HF_TIMEOUT);
    }
    return HF_OK;
}

TEST(a_poller_may_be_called_while_another_thread_uses_its_session)
{
    void *data;

    set_up();
    struct background *user = background_start(s, time_out_often, (struct call){.key = hf_id(0)});
    while (!user->returned) {
        ASSERT_OK(hf_poller_add(poller, s, s));
        is_readable(hf_poller_fd(poller), 1);
        REQUIRE(hf_poller_ready(poller, &data, 1) == 0 || data == s);
        ASSERT_OK(hf_poller_remove(poller, s));
    }
    ASSERT_OK(background_result(user));
    assert_no_report();
    hf_poller_destroy(poller);
}
