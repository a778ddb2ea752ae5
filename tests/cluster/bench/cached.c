/* With a real etcd behind it, a key that the host has costs no system call and no allocation. */
#include "tests/client/pool/watch.h"
#include "tests/cluster/support/host.h"

#include <signal.h>

static void use(hf_session *s, hf_key key)
{
    for (hf_mode mode = HF_ACCESS_SHARE; mode <= HF_ACCESS_EXCLUSIVE; mode++) {
        uint64_t token;
        int64_t valid_ms;

        ASSERT_OK(hf_lock(s, key, mode, 0, HF_FOREVER));
        ASSERT_OK(hf_fence(s, key, &token, &valid_ms));
        ASSERT_OK(hf_unlock(s, key, mode, 0));
    }
}

static void use_the_same_keys(hf_session *s)
{
    use(s, hf_cluster_name("short"));
    use(s, hf_cluster_name("a name that is too long to be kept in the key itself"));
}

static void use_a_new_key(hf_session *s)
{
    static uint64_t number;

    number++;
    ASSERT_OK(hf_lock(s, hf_cluster_bytes(&number, sizeof number), HF_EXCLUSIVE, 0, HF_FOREVER));
}

TEST(only_a_key_that_is_not_cached_needs_a_system_call)
{
    struct test_host *host = HOST_START(etcd_start(), "ttl=10m");

    ck_assert_int_eq(watch_steady_work(use_the_same_keys, 1000, host->daemon), 0);
    ck_assert_int_eq(watch_steady_work(use_a_new_key, 1, host->daemon), 128 + SIGSYS);
}
