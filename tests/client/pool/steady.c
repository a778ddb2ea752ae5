/* In the steady state, uncontended calls make no system call and no allocation. */
#include "tests/client/common.h"
#include "tests/client/pool/watch.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    KEYS = 140,
    ROUNDS = 2000,
};

static hf_key keys[KEYS];
static uint64_t next_id = KEYS;

static void lock_and_unlock(hf_session *s)
{
    for (size_t i = 0; i < KEY_KINDS; i++)
        for (hf_mode mode = HF_ACCESS_SHARE; mode <= HF_ACCESS_EXCLUSIVE; mode++)
            REQUIRE(session_can_lock(s, keys[i], mode));
    ASSERT_OK(hf_lock(s, keys[0], HF_EXCLUSIVE, HF_ROBUST | HF_ASYNC | HF_INTERRUPTIBLE, 1000));
    ASSERT_OK(hf_unlock_all(s));
    ASSERT_OK(hf_extend_lock(s, keys[0], 0, 1000));
    REQUIRE(hf_extend_waiters(s, keys[0]) == 0);
    ASSERT_OK(hf_extend_unlock(s, keys[0]));
    ASSERT_OK(hf_check(s));
}

static void lock_new_keys(hf_session *s)
{
    for (int i = 0; i < 100; i++) {
        next_id++;
        REQUIRE(session_can_lock(s, hf_id(next_id), HF_EXCLUSIVE));
        REQUIRE(session_can_lock(s, hf_bytes(&next_id, sizeof(next_id)), HF_EXCLUSIVE));
    }
}

static void do_nothing(uint64_t value, bool commit, void *arg)
{
    (void)value, (void)commit, (void)arg;
}

/* Sizes that alternate must not make anything grow and shrink in turn. */
static void run_transactions(hf_session *s)
{
    static const hf_resource_kind pin = {"pin", do_nothing, NULL, HF_BEFORE_LOCKS, 0, 0};

    for (size_t size = KEYS / 2; size <= KEYS; size *= 2) {
        ASSERT_OK(hf_begin(s));
        ASSERT_OK(hf_begin(s));
        for (size_t i = 0; i < size; i++)
            ASSERT_OK(hf_lock(s, keys[i], HF_ROW_EXCLUSIVE, 0, HF_FOREVER));
        ASSERT_OK(hf_remember(hf_owner_current(s), &pin, 1));
        ASSERT_OK(hf_commit(s));
        ASSERT_OK(hf_commit(s));
    }
}

static void make_a_system_call(hf_session *s)
{
    (void)s;
    syscall(SYS_getppid);
}

TEST_LOOP(steady_work_needs_neither_the_kernel_nor_the_allocator, 6)
{
    static void (*const works[])(hf_session *) = {lock_and_unlock, lock_new_keys, run_transactions};

    for (uint32_t i = 0; i < KEYS; i++)
        keys[i] = key_of_kind((int)i % KEY_KINDS, i);
    ck_assert_int_eq(watch_steady_work(works[_i / 2], ROUNDS, daemon_start_either_path(_i % 2)), 0);
}

TEST(the_watch_notices_a_system_call)
{
    ck_assert_int_eq(watch_steady_work(make_a_system_call, 1, DAEMON_START("max_locks=1000")),
                     128 + SIGSYS);
}
