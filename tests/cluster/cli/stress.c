/* holdfast stress with cluster keys among all the other features. */
#include "tests/support/stress.h"
#include "tests/cli/tool.h"
#include "tests/cluster/support/host.h"

static struct program *start_run(const char *socket)
{
    return program_start(ARGS("holdfast", "stress", "--cluster", "--seed=7", "--clients=8",
                              "--duration=3s", "--kill=3000", "--socket", socket));
}

TEST(runs_on_two_hosts_contend_with_no_overlap_and_no_false_deadlock)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *first = HOST_START(etcd, "ttl=1m"), *second = HOST_START(etcd, "ttl=1m");
    struct program *one = start_run(first->daemon->socket);
    struct program *other = start_run(second->daemon->socket);

    stress_assert_clean(program_finish(one));
    stress_assert_clean(program_finish(other));
}

TEST(cluster_keys_in_a_stress_run_need_a_cluster)
{
    struct program *run = program_finish(start_run(DAEMON_START()->socket));

    ck_assert_int_ne(run->status, 0);
    ASSERT_CONTAINS(run->err, "holdfast-etcd");
    ASSERT_CONTAINS(EXPECT(64, "stress", "--cluster")->err, "give --socket");
}
