/* A host that cannot trust or use its etcd says why, and grants nothing. */
#include "tests/cluster/etcd/mock.h"
#include "tests/cluster/support/host.h"

#include <unistd.h>

static void assert_grants_nothing(struct test_host *host, const char *remedy)
{
    host_spawn(host);
    RUN_UNTIL(access(host->log_path, F_OK) == 0 && strstr(host_log(host), remedy) != NULL);

    hf_session *s = host_session(host, "s");

    ASSERT_STATUS(hf_lock(s, hf_cluster_name("k"), HF_ACCESS_SHARE, 0, 100), HF_TIMEOUT);
    ASSERT_OK(hf_lock(s, hf_name("k"), HF_EXCLUSIVE, 0, 0));
    RUN_UNTIL(strstr(TOOL("cluster")->out, remedy) != NULL);
    ck_assert_int_eq(TOOL("cluster")->status, 1);
}

TEST(nothing_is_granted_with_the_gateway_off_or_a_failed_handshake)
{
    struct etcd_server *etcd = etcd_new("http");

    etcd_add_args(etcd, ARGS("--enable-grpc-gateway=false"));
    etcd_launch(etcd);
    assert_grants_nothing(host_new(DAEMON_START(), etcd->url), "enable-grpc-gateway");
    assert_grants_nothing(
        host_new(DAEMON_START(), scratch_printf("https://127.0.0.1:%d", etcd->port)),
        "write http://");
}

TEST(nothing_is_granted_with_a_wrong_password)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *host = host_new(DAEMON_START(), etcd->url);

    ETCDCTL(etcd, "user", "add", "root:right");
    ETCDCTL(etcd, "auth", "enable");
    file_write(scratch_path("password"), "wrong\n");
    host_set(host, "user=root");
    host_set(host, scratch_printf("password_file=%s", scratch_path("password")));
    assert_grants_nothing(host, "the password in password_file");
}

TEST(nothing_is_granted_on_a_reply_that_only_claims_success)
{
    struct mock *mock = MOCK(mock_reply(200, "{'succeeded':true}"));

    assert_grants_nothing(host_new(DAEMON_START(), mock->url), "malformed");
}
