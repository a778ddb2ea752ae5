/* Stopping and restarting holdfast-etcd and holdfastd. */
#include "tests/cluster/keeper/scene.h"

#undef fail /* check and the library each have one */
#include "client/core/state.h"
#include "shm/cluster/tenure.h"

static void kill_keeper(struct test_host *host)
{
    host_kill(host);
    host_launch(host);
}

static void stop_keeper(struct test_host *host)
{
    host_stop(host);
    host_set(host, "ttl=1s"); /* which must not count before the next term */
    host_launch(host);
}

static void kill_daemon(struct test_host *host)
{
    daemon_kill(host->daemon);
    daemon_launch(host->daemon);
}

static void (*const restarts[])(struct test_host *) = {kill_keeper, stop_keeper, kill_daemon};

TEST(a_restart_within_the_ttl_loses_nothing)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *host = HOST_START(etcd, "ttl=20s"), *other = HOST_START(etcd);
    struct actor *rival = actor_on(other, "rival"), *waiter = actor_on(host, "waiter");
    hf_session *a = host_session(host, "a"), *b = host_session(other, "b");
    hf_key theirs = hf_cluster_name("theirs");

    for (size_t i = 0; i < COUNT_OF(restarts); i++) {
        uint64_t token;
        int64_t valid_ms;

        ASSERT_OK(hf_lock(a, KEY, HF_ACCESS_EXCLUSIVE, 0, WAIT_LIMIT_MS));
        ASSERT_OK(hf_lock(b, theirs, HF_ACCESS_EXCLUSIVE, 0, WAIT_LIMIT_MS));
        token = token_of(a, KEY);
        actor_request(waiter, theirs, HF_SHARE, 0, WAIT_LIMIT_MS);
        queue_in_etcd(etcd, rival, HF_SHARE, 2);

        restarts[i](host);
        REQUIRE(!actor_has_result(waiter));
        ASSERT_OK(hf_unlock_all(b));
        ASSERT_OK(actor_result(waiter));
        ck_assert_uint_eq(token_of(a, KEY), token);
        ASSERT_OK(hf_fence(a, KEY, NULL, &valid_ms));
        ck_assert_int_gt(valid_ms, 1000);
        REQUIRE(!actor_has_result(rival));
        ASSERT_OK(hf_unlock_all(a));
        ASSERT_OK(actor_result(rival));
        ASSERT_OK(actor_do(rival, hf_unlock_all));
        ASSERT_OK(actor_do(waiter, hf_unlock_all));
    }
    REQUIRE(strstr(host_log(host), "has lost") == NULL);
}

TEST(a_keeper_that_died_in_a_recall_leaves_a_held_key_held)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *host = HOST_START(etcd, "ttl=60s");
    hf_session *a = host_session(host, "a"), *b = host_session(HOST_START(etcd), "b");
    const struct table *table = a->agent.table;
    hf_key unheld = hf_cluster_name("u");
    uint64_t token = use_once(a, unheld, HF_EXCLUSIVE);

    ASSERT_OK(hf_lock(a, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    host_kill(host);
    tenure_set(table, tenure_find(table, "k", 1), 0, 0);
    tenure_set(table, tenure_find(table, "u", 1), 0, 0);
    host_launch(host);

    /* Its delete might be in flight, so the old entry must give no more tokens. */
    ck_assert_uint_gt(use_once(a, unheld, HF_EXCLUSIVE) >> TOKEN_COUNTER_BITS,
                      token >> TOKEN_COUNTER_BITS);
    ck_assert_int_eq(hf_lock(b, KEY, HF_EXCLUSIVE, 0, 0), HF_BUSY);
    token = token_of(a, KEY);
    ASSERT_OK(hf_unlock_all(a));
    ck_assert_uint_gt(use_once(b, KEY, HF_EXCLUSIVE), token);
}

TEST(a_restart_after_the_ttl_begins_a_new_term)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *host = HOST_START(etcd, "ttl=2s");
    hf_session *s = host_session(host, "s");
    uint64_t stale;

    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    stale = token_of(s, KEY);
    host_kill(host);
    WAIT_UNTIL(has_lapsed(s, KEY));
    host_launch(host);
    REQUIRE(has_lapsed(s, KEY));
    ASSERT_OK(hf_unlock_all(s));
    ck_assert_uint_gt(use_once(s, KEY, HF_EXCLUSIVE), stale);
    ck_assert_uint_eq(count_under(etcd, "/holdfast/hosts/"), 1);
}

TEST(a_new_table_waits_for_the_holders_of_the_old_one)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *host = HOST_START(etcd, "ttl=2s");
    struct test_host *reborn = host_new(DAEMON_START(), etcd->url);
    hf_session *old = host_session(host, "old");

    ASSERT_OK(hf_lock(old, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    host_kill(host);
    host_set(reborn, scratch_printf("host=%s", host->name));
    host_set(reborn, scratch_printf("state_dir=%s", host->state_dir));
    host_set(reborn, "ttl=2s");
    host_launch(reborn);
    use_once(host_session(reborn, "new"), KEY, HF_EXCLUSIVE);
    REQUIRE(has_lapsed(old, KEY));
}

TEST(a_clean_stop_gives_back_all_that_is_not_held)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *host = HOST_START(etcd, "ttl=60s");
    hf_session *s = host_session(host, "s");

    use_once(s, hf_cluster_name("idle"), HF_EXCLUSIVE);
    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    host_stop(host);
    ASSERT_OK(hf_fence(s, KEY, NULL, NULL));
    ck_assert_uint_eq(count_under(etcd, "/holdfast/locks/"), 1);
    ck_assert_uint_eq(count_under(etcd, QUEUE), 1);

    host_launch(host);
    ASSERT_OK(hf_unlock_all(s));
    host_stop(host);
    ck_assert_str_eq(keys_under(etcd, "/holdfast/"), "");
}
