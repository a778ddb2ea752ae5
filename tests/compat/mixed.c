/* This build's library and that of release 0.1 contend, and are killed, on one table. */
#include "tests/compat/release.h"
#include "tests/support/harness.h"

#include <stdlib.h>
#include <unistd.h>

static void run_mixed_stress(const char *option)
{
    setenv("RELEASE_LIBRARY", release_path(".libs/libholdfast.so.0"), 1);
    const struct program *run = RUN(build_path("tests/compat/mixed-holdfast"), "stress",
                                    "--clients=24", "--duration=4s", "--kill=9000", option);

    if (run->status != 0)
        FAIL("stress exited with %d: %s", run->status, run->err);
    ASSERT_CONTAINS(run->out, "no violation");
    ck_assert_int_gt(strtol(strstr(run->out, "\nkills ") + strlen("\nkills "), NULL, 10), 0);
}

/* The stress run takes its private daemon from PATH. */
static void run_on_private_daemon(const char *program)
{
    REQUIRE(symlink(program, scratch_path("holdfastd")) == 0);
    setenv("PATH", scratch_dir(), 1);
    run_mixed_stress("--kill-daemon=60");
}

TEST(both_libraries_share_a_table_of_this_daemon)
{
    run_on_private_daemon(build_path("holdfastd"));
}

TEST(both_libraries_share_a_table_of_the_old_daemon)
{
    run_on_private_daemon(release_path("holdfastd"));
}

TEST(both_libraries_share_an_adopted_table)
{
    struct daemon *daemon = daemon_new();

    daemon_launch_release(daemon);
    hf_session *bystander = session_open("bystander");
    ASSERT_OK(hf_lock(bystander, hf_name("kept"), HF_EXCLUSIVE, 0, 0));
    daemon_stop(daemon);
    daemon_launch_current(daemon);

    run_mixed_stress(scratch_printf("--socket=%s", daemon->socket));
    ASSERT_OK(hf_check(bystander));
    ck_assert(!session_can_lock(session_open("other"), hf_name("kept"), HF_SHARE));
}
