/* Sharing an etcd with other programs, and what they put under the prefix. */
#include "tests/cluster/keeper/scene.h"

#include <signal.h>

TEST(etcdctl_lock_and_holdfast_exclude_each_other)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *host = HOST_START(etcd);
    struct actor *waiter = actor_on(host, "waiter");
    hf_session *s = host_session(host, "s");
    struct program *etcdctl;

    ASSERT_OK(hf_lock(s, KEY, HF_ACCESS_SHARE, 0, WAIT_LIMIT_MS));
    etcdctl = etcdctl_start(etcd, ARGS("lock", "/holdfast/locks/k"));
    WAIT_UNTIL(count_under(etcd, QUEUE) == 2);
    ck_assert_str_eq(file_read(etcdctl->out_path), "");
    ASSERT_OK(hf_unlock_all(s));
    WAIT_UNTIL(strstr(file_read(etcdctl->out_path), QUEUE) != NULL);

    ck_assert_int_eq(hf_lock(s, KEY, HF_ACCESS_SHARE, 0, 0), HF_BUSY);
    ASSERT_CONTAINS(hf_errmsg(s), "another program");
    WAIT_UNTIL(count_under(etcd, QUEUE) == 1);
    queue_in_etcd(etcd, waiter, HF_ACCESS_SHARE, 2);
    REQUIRE(!actor_has_result(waiter));
    REQUIRE(kill(etcdctl->pid, SIGINT) == 0);
    ASSERT_OK(actor_result(waiter));
}

TEST(what_cannot_be_read_blocks_and_is_left_alone)
{
    const char *stranger = "/holdfast/hosts/0000000000000001";
    const char *entry = QUEUE "0000000000000001-0000000000000001";
    struct etcd_server *etcd = etcd_start();
    hf_session *s;

    ETCDCTL(etcd, "put", stranger, "v=2 ttl_ms=1 name=\033[2J");
    ETCDCTL(etcd, "put", entry, "v=2 modes=1");
    ETCDCTL(etcd, "put", "/holdfast/locks/%zz/x", "");
    ETCDCTL(etcd, "put", "/holdfast/locks/free/0000000000000002-0000000000000001", "v=1 modes=255");
    s = host_session(HOST_START(etcd), "s");

    use_once(s, hf_cluster_name("free"), HF_EXCLUSIVE);
    use_once(s, hf_cluster_name("%zz"), HF_EXCLUSIVE);
    ck_assert_int_eq(hf_lock(s, KEY, HF_ACCESS_SHARE, 0, 0), HF_BUSY);
    ck_assert_uint_eq(count_under(etcd, stranger) + count_under(etcd, entry), 2);
}

TEST(names_are_text_in_etcd)
{
    struct etcd_server *etcd = etcd_start();
    hf_session *a = host_session(HOST_START(etcd), "a"), *b = host_session(HOST_START(etcd), "b");
    hf_key odd = hf_cluster_bytes("k/\0\033 %\xff", 7);
    hf_key longest = hf_cluster_bytes(scratch_alloc(1024), 1024);

    ASSERT_OK(hf_lock(a, odd, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ASSERT_OK(hf_lock(a, longest, HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
    ck_assert_uint_eq(count_under(etcd, "/holdfast/locks/k%2F%00%1B%20%25%FF/"), 1);
    ck_assert_int_eq(hf_lock(b, odd, HF_EXCLUSIVE, 0, 0), HF_BUSY);
    ck_assert_int_eq(hf_lock(b, longest, HF_EXCLUSIVE, 0, 0), HF_BUSY);
    use_once(b, KEY, HF_EXCLUSIVE);
}

TEST(the_role_that_the_manual_gives_is_enough)
{
    struct etcd_server *etcd = etcd_start();
    const char *password = scratch_path("password");
    const char *setting = scratch_printf("password_file=%s", password);
    struct test_host *first, *second;
    uint64_t token;

    file_write(password, "secret\n");
    ETCDCTL(etcd, "user", "add", "root:root");
    ETCDCTL(etcd, "role", "add", "holdfast");
    ETCDCTL(etcd, "role", "grant-permission", "--prefix", "holdfast", "readwrite", "/holdfast/");
    ETCDCTL(etcd, "user", "add", "holdfast:secret");
    ETCDCTL(etcd, "user", "grant-role", "holdfast", "holdfast");
    ETCDCTL(etcd, "auth", "enable");
    first = HOST_START(etcd, "user=holdfast", setting);
    second = HOST_START(etcd, "user=holdfast", setting);
    token = use_once(host_session(first, "a"), KEY, HF_EXCLUSIVE);
    ck_assert_uint_gt(use_once(host_session(second, "b"), KEY, HF_EXCLUSIVE), token);
    host_stop(first);
    host_stop(second);
    ck_assert_str_eq(ETCDCTL(etcd, "--user=root:root", "get", "--prefix", "/")->out, "");
}
