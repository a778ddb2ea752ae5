/* examples/leader.c, on two hosts. */
#include "tests/cluster/support/host.h"

#include <signal.h>

static struct program *leader_start(const struct test_host *host, const char *store,
                                    const char *writes)
{
    host_select(host);
    return program_start(ARGS(build_path("examples/leader"), store, host->name, writes));
}

TEST(the_standby_takes_over_from_a_silent_host_which_then_leads_again)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *one = HOST_START(etcd, "ttl=1s"), *two = HOST_START(etcd);
    const char *store = scratch_printf("%s/store", scratch_dir());

    file_write(store, "");
    struct program *leader = leader_start(one, store, "100000");
    WAIT_UNTIL(strstr(file_read(store), " host1\n"));
    kill(one->pid, SIGSTOP);
    struct program *standby = leader_start(two, store, "2");
    ck_assert_int_eq(program_finish(standby)->status, 0);
    ASSERT_CONTAINS(standby->out, "the work is done");
    WAIT_UNTIL(strstr(file_read(leader->out_path), "stepping down"));
    ck_assert_ptr_null(strstr(strstr(file_read(store), " host2\n"), " host1\n"));

    kill(one->pid, SIGCONT);
    WAIT_UNTIL(strstr(strstr(file_read(store), " host2\n"), " host1\n"));
    child_kill(leader->pid);
}

TEST(the_store_refuses_a_token_below_its_highest)
{
    struct test_host *host = HOST_START(etcd_start());
    const char *store = scratch_printf("%s/store", scratch_dir());

    file_write(store, "09000000000000000000\n");
    struct program *leader = leader_start(host, store, "1");
    WAIT_UNTIL(strstr(file_read(leader->out_path), "the store has seen a later leader"));
    child_kill(leader->pid);
    ck_assert_str_eq(file_read(store), "09000000000000000000\n");
}
