/* This build's library and that of release 0.1 contend, and are killed, on one table. */
#include "tests/compat/release.h"
#include "tests/support/stress.h"

#include <stdlib.h>
#include <unistd.h>

static const struct program *run_mixed_stress(const char *option)
{
    setenv("RELEASE_LIBRARY", release_path(".libs/libholdfast.so.0"), 1);
    const struct program *run = RUN(build_path("tests/compat/mixed-holdfast"), "stress",
                                    "--clients=24", "--duration=4s", "--kill=9000", option);

    stress_assert_clean(run);
    ck_assert_int_gt(stress_figure(run, "kills"), 0);
    return run;
}

/* The stress run takes its private daemon from PATH. */
static const struct program *run_on_private_daemon(const char *program)
{
    REQUIRE(symlink(program, scratch_path("holdfastd")) == 0);
    setenv("PATH", scratch_dir(), 1);
    return run_mixed_stress("--kill-daemon=60");
}

TEST(both_libraries_share_a_table_of_this_daemon)
{
    stress_assert_every_feature(run_on_private_daemon(build_path("holdfastd")));
}

TEST(both_libraries_share_a_table_of_the_old_daemon)
{
    const struct program *run = run_on_private_daemon(release_path("holdfastd"));

    ASSERT_CONTAINS(run->out, "too old for semaphores");
    ck_assert_int_eq(stress_figure(run, "permits") + stress_figure(run, "nested"), 0);
    ck_assert_int_gt(stress_figure(run, "polled"), 0);
}

TEST(both_libraries_share_an_adopted_table)
{
    struct daemon *daemon = daemon_new();

    daemon_launch_release(daemon);
    hf_session *bystander = session_open("bystander");
    ASSERT_OK(hf_lock(bystander, hf_name("kept"), HF_EXCLUSIVE, 0, 0));
    daemon_stop(daemon);
    daemon_launch_current(daemon);

    stress_assert_every_feature(run_mixed_stress(scratch_printf("--socket=%s", daemon->socket)));
    ASSERT_OK(hf_check(bystander));
    ck_assert(!session_can_lock(session_open("other"), hf_name("kept"), HF_SHARE));
}
