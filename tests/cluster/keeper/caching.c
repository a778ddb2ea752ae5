/* Keys that stay on their host, that come in batches, and that go back. */
#include "tests/cluster/keeper/scene.h"

TEST(a_cached_key_needs_neither_etcd_nor_the_keeper)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *host = HOST_START(etcd, "ttl=60s");
    hf_session *s = host_session(host, "s");
    uint64_t first = use_once(s, KEY, HF_EXCLUSIVE);

    host_kill(host);
    ck_assert_uint_gt(use_once(s, KEY, HF_EXCLUSIVE), first);
    use_once(s, KEY, HF_SHARE);
}

TEST(many_keys_come_and_move_in_batches)
{
    enum {
        COUNT = 2500 /* more than a page of a listing */
    };
    struct etcd_server *etcd = etcd_start();
    hf_session *a = host_session(HOST_START(etcd, "ttl=60s"), "a"), *b;
    hf_key *keys = many_keys(COUNT);

    ASSERT_OK(hf_lock_many(a, keys, COUNT, HF_ACCESS_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ck_assert_int_lt(revision_of(etcd), COUNT / 10);
    b = host_session(HOST_START(etcd, "ttl=60s"), "b");
    ck_assert_int_eq(hf_lock_many(b, keys, COUNT, HF_SHARE, 0, 0), HF_BUSY);
    WAIT_UNTIL(count_under(etcd, "/holdfast/locks/") == COUNT);

    ASSERT_OK(hf_unlock_all(a));
    ASSERT_OK(hf_lock_many(b, keys, COUNT, HF_ACCESS_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ck_assert_int_lt(revision_of(etcd), COUNT / 2);
    ck_assert_uint_eq(count_under(etcd, "/holdfast/locks/"), COUNT);
}

TEST(idle_keys_go_back_after_a_time_or_beyond_a_number)
{
    struct etcd_server *etcd = etcd_start();
    hf_session *a = host_session(HOST_START(etcd, "prefix=/a", "idle_timeout=1s"), "a");
    hf_session *b = host_session(HOST_START(etcd, "prefix=/b", "max_idle_keys=3"), "b");
    hf_key *keys = many_keys(10);

    for (int i = 0; i < 2; i++) {
        hf_session *s = i == 0 ? a : b;

        ASSERT_OK(hf_lock_many(s, keys, 10, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
        ASSERT_OK(hf_unlock_all(s));
        ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    }
    WAIT_UNTIL(count_under(etcd, "/a/locks/") == 1);
    WAIT_UNTIL(count_under(etcd, "/b/locks/many") == 3);
    ck_assert_uint_eq(count_under(etcd, "/a/locks/k/") + count_under(etcd, "/b/locks/k/"), 2);
}

TEST(a_table_that_is_full_of_keys_gives_unused_ones_back)
{
    enum {
        FITTING = 1100,
        TOO_MANY = 1400
    };
    struct etcd_server *etcd = etcd_start();
    struct test_host *host = host_new(DAEMON_START("max_locks=4000"), etcd->url);
    hf_key *keys = many_keys(2 * FITTING);
    hf_session *s;

    host_launch(host);
    s = host_session(host, "s");
    ASSERT_OK(hf_lock_many(s, keys, FITTING, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ASSERT_OK(hf_unlock_all(s));
    ASSERT_OK(hf_lock_many(s, keys + FITTING, FITTING, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ASSERT_OK(hf_unlock_all(s));
    ck_assert_int_eq(hf_lock_many(s, keys, TOO_MANY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS), HF_FULL);
    ASSERT_CONTAINS(hf_errmsg(s), "max_locks");
    use_once(s, KEY, HF_EXCLUSIVE);
}
