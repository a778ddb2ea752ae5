/* A host that cannot follow etcd, or is shown an old state of it. */
#include "cluster/keeper/queue.h"
#include "tests/cluster/keeper/proxy.h"
#include "tests/cluster/keeper/scene.h"

#include <limits.h>

static struct test_host *host_behind(const struct proxy *proxy, const char *ttl)
{
    struct test_host *host = host_new(DAEMON_START(), proxy->url);

    host_set(host, ttl);
    host_launch(host);
    return host;
}

TEST(a_host_whose_watch_is_silent_lists_again_and_hears_the_recall)
{
    struct etcd_server *etcd = etcd_start();
    struct proxy *proxy = proxy_start(etcd, NULL);
    struct test_host *deaf;

    proxy->muted_watches = 1;
    deaf = host_behind(proxy, "ttl=4s");
    use_once(host_session(deaf, "a"), KEY, HF_EXCLUSIVE);
    use_once(host_session(HOST_START(etcd), "b"), KEY, HF_EXCLUSIVE);
    ASSERT_CONTAINS(host_log(deaf), "does not show this host's heartbeats");
    REQUIRE(strstr(host_log(deaf), "has lost") == NULL);
}

TEST(a_host_that_cannot_list_gives_its_keys_up)
{
    struct etcd_server *etcd = etcd_start();
    struct proxy *proxy = proxy_start(etcd, NULL);
    struct test_host *deaf = host_behind(proxy, "ttl=5s");
    hf_session *s = host_session(deaf, "s");

    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    host_kill(deaf);
    proxy->lost_reads = INT_MAX;
    host_launch(deaf);
    host_await_log(deaf, "would not hear of a recall");
    REQUIRE(has_lapsed(s, KEY));
}

TEST(stale_reads_at_a_restart_are_not_taken_for_a_restore)
{
    struct etcd_server *etcd = etcd_start();
    struct proxy *proxy = proxy_start(etcd, stale_member_start(etcd));
    struct test_host *host = host_behind(proxy, "ttl=60s");
    hf_session *s = host_session(host, "s");

    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    host_stop(host);
    proxy->stale_reads = 3;
    host_launch(host);
    use_once(s, hf_cluster_name("another"), HF_EXCLUSIVE);
    ck_assert_int_eq(proxy->stale_reads, 0);
    ASSERT_OK(hf_fence(s, KEY, NULL, NULL));
}

TEST(a_stale_read_of_a_queue_neither_grants_nor_lapses)
{
    struct etcd_server *etcd = etcd_start();
    struct proxy *proxy = proxy_start(etcd, stale_member_start(etcd));
    struct test_host *host = host_behind(proxy, "ttl=5s");
    struct actor *waiter = actor_on(host, "waiter");
    hf_session *a = host_session(host, "a"), *b = host_session(HOST_START(etcd), "b");
    hf_key kept = hf_cluster_name("kept");

    ASSERT_OK(hf_lock(a, kept, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ASSERT_OK(hf_lock(b, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    proxy->stale_reads = 1;
    queue_in_etcd(etcd, waiter, HF_EXCLUSIVE, 2);
    WAIT_UNTIL(proxy->stale_reads == 0);
    use_once(a, hf_cluster_name("another"), HF_EXCLUSIVE);
    REQUIRE(!actor_has_result(waiter));
    ASSERT_OK(hf_unlock_all(b));
    ASSERT_OK(actor_result(waiter));
    ASSERT_OK(hf_fence(a, kept, NULL, NULL));
}

/* Gives the key "long" more entries than a host can follow. */
static void overfill_a_queue(const struct etcd_server *etcd)
{
    const char *script =
        "for n in $(seq 0 \"$3\"); do "
        "{ echo; seq -f \"put /holdfast/locks/long/$n-%g x\" \"$2\"; echo; echo; } "
        "| \"$0\" --endpoints \"$1\" --command-timeout=30s txn || exit; done";

    REQUIRE(RUN("sh", "-c", script, etcd_tool("etcdctl"), etcd->url,
                scratch_printf("%d", ETCD_TXN_OPS_MAX),
                scratch_printf("%d", QUEUE_ENTRIES_MAX / ETCD_TXN_OPS_MAX))
                ->status == 0);
}

TEST(a_host_that_has_too_much_to_follow_says_so_and_leaves_no_old_keys)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *host = HOST_START(etcd, "ttl=3s");
    hf_session *s = host_session(host, "s");
    const char *first;

    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    overfill_a_queue(etcd);
    host_await_log(host, "Delete what does not belong there");
    first = keys_under(etcd, "/holdfast/hosts/");
    child_stop(host->pid);
    WAIT_UNTIL(has_lapsed(s, KEY));
    child_continue(host->pid);
    WAIT_UNTIL(strstr(keys_under(etcd, "/holdfast/hosts/"), first) == NULL);

    ETCDCTL(etcd, "del", "--prefix", "/holdfast/locks/long/");
    ASSERT_OK(hf_unlock_all(s));
    use_once(s, KEY, HF_EXCLUSIVE);
}
