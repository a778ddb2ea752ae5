/* --private among signals, other users, a service manager and orphans. */
#include "tests/daemon/fixture.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void await_output(const struct program *run, const char *part)
{
    WAIT_UNTIL(strstr(file_read(run->out_path), part) != NULL);
}

TEST(private_passes_on_no_signal_that_its_command_got_with_the_group)
{
    static const char script[] = "trap 'n=$((n+1)); echo got' TERM; trap 'exit $((40+n))' USR2; "
                                 "trap 'echo synced' USR1; n=0; echo ready; "
                                 "while [ $((i += 1)) -lt 3000 ]; do sleep .01; done";
    struct program *run = program_start(ARGS("setsid", PRIVATE("sh", "-c", script)));

    await_output(run, "ready");
    /* Stopped, the daemon could only pass the signal on after the command has handled it. */
    child_stop(run->pid);
    REQUIRE(kill(-run->pid, SIGTERM) == 0);
    await_output(run, "got");
    REQUIRE(kill(run->pid, SIGUSR1) == 0);
    child_continue(run->pid);
    await_output(run, "synced");
    REQUIRE(kill(run->pid, SIGUSR2) == 0);
    ck_assert_int_eq(program_finish(run)->status, 41);
}

/* A shell goes on with its script unless the child that it waits for has died of the interrupt. */
TEST_LOOP(private_cleans_up_and_dies_of_an_interrupt_only_if_the_group_got_it, 2)
{
    struct program *run;
    siginfo_t end;

    (void)signal(SIGINT, SIG_DFL);
    run = program_start(
        ARGS("setsid", PRIVATE("sh", "-c", "printf %s/ ${HOLDFAST_SOCKET%/*}; exec sleep 60")));
    await_output(run, "/holdfast-");
    REQUIRE(kill(_i == 0 ? -run->pid : run->pid, SIGINT) == 0);
    REQUIRE(waitid(P_PID, (id_t)run->pid, &end, WEXITED | WNOWAIT) == 0);
    ck_assert_int_eq(end.si_code, _i == 0 ? CLD_KILLED : CLD_EXITED);
    ck_assert_int_eq(program_finish(run)->status, 128 + SIGINT);
    ck_assert_int_ne(access(run->out, F_OK), 0);
}

TEST(private_admits_a_worker_that_has_changed_to_an_allowed_user)
{
    struct program *run;

    open_scratch_to_users();
    enter_mount_namespace();
    REQUIRE(mkdir(scratch_path("xdg"), 0700) == 0);
    REQUIRE(mount("tmpfs", scratch_path("xdg"), "tmpfs", 0, "mode=700") == 0);
    setenv("XDG_RUNTIME_DIR", scratch_path("xdg"), 1);
    run = program_start(ARGS("holdfastd", "--set", "allow_users=71", SMALL_TABLE, "--private", "sh",
                             "-c", "printf %s $HOLDFAST_SOCKET; exec sleep 60"));
    await_output(run, "/socket");
    setenv("HOLDFAST_SOCKET", file_read(run->out_path), 1);
    ASSERT_OK(connect_as(71, 71));
    ASSERT_STATUS(connect_as(72, 72), HF_DENIED);
    REQUIRE(kill(run->pid, SIGTERM) == 0);
    program_finish(run);
}

TEST(private_leaves_the_service_manager_to_its_command)
{
    int notify = bind_to(scratch_path("notify"), SOCK_DGRAM);
    struct program *run;
    char byte;

    setenv("NOTIFY_SOCKET", scratch_path("notify"), 1);
    setenv("WATCHDOG_USEC", "1000", 1);
    run = RUN("sh", "-c", "WATCHDOG_PID=$$ exec \"$@\"", "sh",
              PRIVATE("sh", "-c", "echo $NOTIFY_SOCKET $WATCHDOG_USEC ${WATCHDOG_PID-any}"));
    ck_assert_str_eq(run->out, scratch_printf("%s 1000 any\n", scratch_path("notify")));
    ck_assert_int_lt(recv(notify, &byte, 1, MSG_DONTWAIT), 0);
}

TEST(private_reaps_orphans_as_pid_1)
{
    /* A zombie can still be signaled. */
    static const char script[] = "orphan=$(sleep 60 >/dev/null & echo $!); kill $orphan; "
                                 "while kill -0 $orphan; do "
                                 "[ $((i += 1)) -lt 1000 ] || exit 1; sleep .01; done; exit 7";

    if (RUN("unshare", "--pid", "--fork", "--mount-proc", "true")->status != 0)
        test_skip("needs the right to make a PID namespace");
    ck_assert_int_eq(
        RUN("unshare", "--pid", "--kill-child", "--mount-proc", PRIVATE("sh", "-c", script))
            ->status,
        7);
}
