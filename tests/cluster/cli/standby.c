/* The tool on two hosts, with a real holdfast-etcd and etcd. */
#include "tests/cli/tool.h"
#include "tests/cluster/support/host.h"

#include <unistd.h>

/* It leaves an orphan in a session of its own, which ignores SIGTERM. */
static const char leader_script[] = "echo $HOLDFAST_TOKEN >token\n"
                                    "(setsid sh -c 'trap \"\" TERM; echo $$ >new; mv new pid\n"
                                    "               while [ -e token ]; do sleep .05; done' &)\n"
                                    "while [ -e token ]; do sleep .05; done";

static const char standby_script[] = "[ $HOLDFAST_TOKEN -gt $(cat token) ] || exit 2\n"
                                     "[ ! -e /proc/$(cat pid) ] || exit 3";

TEST(a_standby_takes_over_only_after_the_cut_off_leader_has_been_killed)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *first = HOST_START(etcd, "ttl=4s"), *second = HOST_START(etcd, "ttl=4s");

    REQUIRE(chdir(scratch_dir()) == 0);
    host_select(first);
    struct program *leader =
        program_start(ARGS("holdfast", "run", "--cluster", "leader", "-c", leader_script));

    WAIT_UNTIL(access("pid", F_OK) == 0);
    ck_assert_str_eq(scratch_printf("%s\n", text_at(JSON("cluster"), "keys/0/token")),
                     file_read("token"));

    host_select(second);
    EXPECT(1, "run", "--cluster", "-n", "leader", "true");
    struct program *standby =
        program_start(ARGS("holdfast", "run", "--cluster", "leader", "-c", standby_script));

    WAIT_UNTIL(strstr(EXPECT(0, "blockers")->out, first->name) != NULL);
    ck_assert_str_eq(text_at(JSON("cluster"), "waits/0/blocking_host"), first->name);
    WAIT_UNTIL(length_of(value_at(JSON("cluster"), "hosts")) == 2);

    child_stop(first->pid);
    ck_assert_int_eq(program_finish(standby)->status, 0);
    ck_assert_int_eq(program_finish(leader)->status, 71);
    host_select(first);
    ASSERT_CONTAINS(EXPECT(1, "cluster")->out, "out of touch");
    child_continue(first->pid);
    EXPECT(0, "run", "--cluster", "-w", "30", "leader", "true");
    EXPECT(0, "cluster");
}
