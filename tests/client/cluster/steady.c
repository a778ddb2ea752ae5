/* A cluster key that the host has costs no system call and no allocation. */
#include "common/mode.h"
#include "tests/client/pool/watch.h"
#include "tests/support/keeper.h"

static void lock_and_fence(hf_session *s)
{
    hf_key key = hf_cluster_name("leader");

    for (hf_mode mode = HF_ACCESS_SHARE; mode <= HF_ACCESS_EXCLUSIVE; mode++) {
        ASSERT_OK(hf_lock(s, key, mode, mode % 2 != 0 ? HF_ASYNC : 0, mode < HF_SHARE ? 0 : 1000));
        ASSERT_OK(hf_fence(s, key, NULL, NULL));
    }
    ASSERT_OK(hf_lock_many(s, &key, 1, HF_SHARE, 0, 0));
    ASSERT_OK(hf_unlock_all(s));
}

TEST(a_cached_cluster_key_needs_no_system_call)
{
    struct daemon *daemon = DAEMON_START();

    if (SANITIZED)
        test_skip("a sanitizer has an allocator of its own");
    fake_keeper_give(fake_keeper_join(3600000), "leader", ALL_MODES);
    ck_assert_int_eq(watch_steady_work(lock_and_fence, 1000, daemon), 0);
}
