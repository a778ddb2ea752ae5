/* An etcd that goes back to a snapshot. */
#include "tests/cluster/keeper/scene.h"

#include <stdio.h>

enum {
    EXIT_REFUSED = 65
};

/* Leaves etcd stopped. It has the same cluster id afterwards. */
static void restore(struct etcd_server *etcd, const char *snapshot)
{
    etcd_kill(etcd);
    REQUIRE(rename(etcd->data_dir, scratch_path("replaced")) == 0);
    ETCDCTL(etcd, "snapshot", "restore", snapshot, "--data-dir", etcd->data_dir,
            "--initial-advertise-peer-urls", etcd->peer_url, "--initial-cluster",
            scratch_printf("default=%s", etcd->peer_url));
}

static const char *advised_setting(const struct test_host *host)
{
    const char *advice = "set token_offset = ";
    const char *digits;

    ASSERT_CONTAINS(host_log(host), advice);
    digits = strstr(host_log(host), advice) + strlen(advice);
    return scratch_printf("token_offset=%.*s", (int)strspn(digits, "0123456789"), digits);
}

TEST(a_restore_is_refused_until_tokens_are_raised)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *running = HOST_START(etcd, "ttl=2s"), *stopped = HOST_START(etcd, "ttl=2s");
    hf_session *a = host_session(running, "a"), *b = host_session(stopped, "b");
    const char *snapshot = scratch_path("snapshot");
    uint64_t before = 0, after;

    ETCDCTL(etcd, "snapshot", "save", snapshot);
    for (int i = 0; i < 20; i++)
        before = use_once(i % 2 == 0 ? a : b, KEY, HF_ACCESS_EXCLUSIVE);
    ASSERT_OK(hf_lock(a, hf_cluster_name("held"), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    host_stop(stopped);
    restore(etcd, snapshot);
    etcd_launch(etcd);

    ck_assert_int_eq(host_wait(running), EXIT_REFUSED);
    REQUIRE(has_lapsed(a, hf_cluster_name("held")));
    host_spawn(stopped);
    ck_assert_int_eq(host_wait(stopped), EXIT_REFUSED);

    /* One host that has the setting is enough. */
    host_set(running, advised_setting(running));
    host_launch(running);
    host_launch(stopped);
    after = use_once(b, KEY, HF_ACCESS_EXCLUSIVE);
    ck_assert_uint_gt(after, before);
    ck_assert_uint_gt(use_once(a, KEY, HF_ACCESS_EXCLUSIVE), after);
}

TEST(a_restore_is_noticed_even_if_the_revision_has_caught_up)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *host = HOST_START(etcd, "ttl=10s");
    hf_session *s = host_session(host, "s");
    const char *snapshot = scratch_path("snapshot");
    int64_t first_ms, valid_ms;
    long seen;

    ETCDCTL(etcd, "snapshot", "save", snapshot);
    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ASSERT_OK(hf_fence(s, KEY, NULL, &valid_ms));
    first_ms = now_ms() + valid_ms;
    WAIT_UNTIL(hf_fence(s, KEY, NULL, &valid_ms) == HF_OK && now_ms() + valid_ms > first_ms + 500);
    child_stop(host->pid);
    seen = revision_of(etcd);
    restore(etcd, snapshot);
    etcd_launch(etcd);
    while (revision_of(etcd) <= seen)
        ETCDCTL(etcd, "put", "/elsewhere", "x");
    child_continue(host->pid);
    host_await_log(host, "has lost its cluster keys");
    REQUIRE(has_lapsed(s, KEY));
}

TEST(an_etcd_that_is_set_up_anew_is_refused)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *host = HOST_START(etcd, "ttl=2s");
    hf_session *s = host_session(host, "s");

    ASSERT_OK(hf_lock(s, KEY, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    etcd_kill(etcd);
    REQUIRE(rename(etcd->data_dir, scratch_path("replaced")) == 0);
    etcd_add_args(etcd, ARGS("--initial-cluster-token", "another"));
    etcd_launch(etcd);
    ck_assert_int_eq(host_wait(host), EXIT_REFUSED);
    ASSERT_CONTAINS(host_log(host), "belongs to cluster");
    REQUIRE(has_lapsed(s, KEY));

    host_spawn(host);
    ck_assert_int_eq(host_wait(host), EXIT_REFUSED);
    ASSERT_CONTAINS(host_log(host), "set token_offset = ");
}

TEST(a_damaged_state_file_is_refused_and_kept)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *host = HOST_START(etcd);
    const char *path = scratch_printf("%s/revision", host->state_dir);

    host_stop(host);
    ASSERT_CONTAINS(file_read(path), "v=1 highest=");
    file_write(path, "v=1 highest=1x\n");
    host_spawn(host);
    ck_assert_int_ne(host_wait(host), 0);
    ASSERT_CONTAINS(host_log(host), "revision is damaged");
    ck_assert_str_eq(file_read(path), "v=1 highest=1x\n");
}
