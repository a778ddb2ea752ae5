/* Signals to the process group, and those of the terminal. */
#include "tests/cli/run/script.h"

#include "common/clock.h"
#include "process/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The mark has the higher number, so the wrapper and the shell both deal with SIGTERM first. */
#define COUNTER "trap 'echo term' TERM; trap 'echo mark' VTALRM; echo $$; " BUSY

/* How many times the command has had SIGTERM, once all before the mark has reached it. */
static size_t terms_received(const struct program *run)
{
    size_t marks = occurrences(file_read(run->out_path), "mark");

    REQUIRE(kill(run->pid, SIGVTALRM) == 0);
    WAIT_UNTIL(occurrences(file_read(run->out_path), "mark") > marks);
    return occurrences(file_read(run->out_path), "term");
}

static pid_t sentinel_of(pid_t wrapper)
{
    require_program("pgrep");
    pid_t pid =
        (pid_t)strtol(RUN("pgrep", "-P", decimal(wrapper), "-x", "hf-sentinel")->out, NULL, 10);

    REQUIRE(pid > 0);
    return pid;
}

TEST(a_signal_to_the_group_reaches_the_command_once)
{
    stage(RUN_NAME);
    struct program *run = locked_start("", COUNTER);

    await_pid(run);
    /* A second copy would otherwise often merge with the first. */
    child_stop(run->pid);
    REQUIRE(kill(-run->pid, SIGTERM) == 0);
    await_output(run, "term");
    child_continue(run->pid);
    ck_assert_uint_eq(terms_received(run), 1);

    for (size_t sent = 2; sent < 12; sent++) {
        REQUIRE(kill(sent % 2 == 0 ? run->pid : -run->pid, SIGTERM) == 0);
        ck_assert_uint_eq(terms_received(run), sent);
    }
}

TEST(a_command_that_has_left_the_group_still_gets_its_signals)
{
    stage(RUN_NAME);
    REQUIRE(setenv("SCRIPT", COUNTER, 1) == 0);
    struct program *run = script_start("exec $LOCK k setsid sh -c \"$SCRIPT\"");

    await_pid(run);
    REQUIRE(kill(-run->pid, SIGTERM) == 0);
    ck_assert_uint_eq(terms_received(run), 1);
}

TEST_LOOP(no_signal_to_the_sentinel_costs_the_command_one, 3)
{
    static const int signals[] = {SIGTERM, SIGSTOP, SIGKILL};

    stage(RUN_NAME);
    struct program *run = locked_start("", COUNTER);

    await_pid(run);
    REQUIRE(kill(sentinel_of(run->pid), signals[_i]) == 0);
    ck_assert_uint_eq(terms_received(run), 0);
    REQUIRE(kill(run->pid, SIGTERM) == 0);
    ck_assert_uint_eq(terms_received(run), 1);
}

TEST(the_sentinel_has_another_name_and_ends_with_the_wrapper)
{
    stage(RUN_NAME);
    struct program *run = locked_start("", STEP);

    await_pid(run);
    pid_t sentinel = sentinel_of(run->pid);
    ck_assert_str_eq(RUN("pgrep", "-g", decimal(run->pid), "-f", "holdfast")->out,
                     scratch_printf("%d\n", run->pid));
    child_kill(run->pid);
    child_wait(sentinel);

    finish_steps();
    run = program_finish(locked_start("", "true"));
    REQUIRE(kill(-run->pid, 0) < 0); /* not even a zombie is left */
}

static const char *executable_of(pid_t pid)
{
    return RUN("readlink", scratch_printf("/proc/%d/exe", pid))->out;
}

/* Only the pids in the wrapper's own group are signaled, since other tests run the same program. */
TEST_LOOP(a_signal_to_all_that_pidof_finds_reaches_the_command, 2)
{
    static const char *const lines[] = {"exec $LOCK k sh -c \"$SCRIPT\"",
                                        "exec holdfastd --private -- sh -c \"$SCRIPT\""};

    require_program("pidof");
    stage(RUN_NAME);
    REQUIRE(setenv("SCRIPT", "trap 'exit 7' TERM; echo $$; " BUSY, 1) == 0);
    struct program *run = script_start(lines[_i]);

    await_pid(run);
    pid_t sentinel = sentinel_of(run->pid);
    WAIT_UNTIL(strcmp(executable_of(sentinel), executable_of(run->pid)) != 0);
    char *pids = RUN("sh", "-c", "pidof \"$(readlink /proc/$0/exe)\"", decimal(run->pid))->out;

    /* The wrapper then finds both signals at once, as it would those of one to the group. */
    child_stop(run->pid);
    for (pid_t pid; (pid = (pid_t)strtol(pids, &pids, 10)) > 0;) {
        if (getpgid(pid) == run->pid)
            REQUIRE(kill(pid, SIGTERM) == 0);
    }
    child_continue(run->pid);
    ck_assert_int_eq(program_finish(run)->status, 7);
}

/* Raises a signal for the relay to note, between the two times that it returns. */
static void note_signal(struct relay *relay, int number, int64_t *before_ns, int64_t *after_ns)
{
    *before_ns = clock_now_ns();
    REQUIRE(raise(number) == 0);
    relay_run(relay, getppid(), true);
    *after_ns = clock_now_ns();
}

TEST(a_request_to_stop_counts_for_ten_seconds_from_the_latest)
{
    static const int requests[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT};
    char *arguments[] = {program_invocation_name, NULL};
    int64_t before_ns, after_ns;
    struct relay relay;
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        sigaddset(&signals, requests[i]);
    ck_assert_int_eq(relay_init(&relay, &signals, arguments + 1), 0);
    note_signal(&relay, SIGUSR1, &before_ns, &after_ns);
    REQUIRE(!relay_told_to_stop(&relay, after_ns));
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        note_signal(&relay, requests[i], &before_ns, &after_ns);
        REQUIRE(relay_told_to_stop(&relay, before_ns + 10 * SECOND_NS - 1));
        REQUIRE(!relay_told_to_stop(&relay, after_ns + 10 * SECOND_NS));
    }
    relay_deinit(&relay);
}

/* Runs a line of bash on a new terminal, types the key once it has made "ready", and waits. */
static int wait_status_after_key(const char *line, char key)
{
    int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), status;

    require_program("bash");
    if (terminal < 0 || unlockpt(terminal) < 0)
        test_skip("there are no pseudo-terminals");
    pid_t pid = child_fork();
    if (pid == 0) {
        REQUIRE(setsid() > 0 && open(ptsname(terminal), O_RDWR) >= 0);
        execlp("bash", "bash", "-c", line, NULL);
        _exit(127);
    }
    WAIT_UNTIL(access("ready", F_OK) == 0);
    REQUIRE(write(terminal, &key, 1) == 1);
    WAIT_UNTIL(child_has_ended(pid));
    REQUIRE(waitpid(pid, &status, 0) == pid);
    close(terminal);
    return status;
}

TEST_LOOP(ctrl_c_stops_the_calling_script, 4)
{
    stage(_i % 2 == 0 ? FLOCK : RUN_NAME);
    const char *line = scratch_printf("$LOCK k sh -c '%s : >ready; " BUSY "'; : >went-on",
                                      _i < 2 ? "" : "trap \"exit 130\" INT;");
    int status = wait_status_after_key(line, '\003');

    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGINT);
    REQUIRE(access("went-on", F_OK) < 0);
}

TEST(a_command_that_handles_ctrl_c_keeps_its_status)
{
    stage(RUN_NAME);
    int status = wait_status_after_key(
        "exec $LOCK k sh -c 'trap \"exit 7\" INT; : >ready; " BUSY "'", '\003');

    REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) == 7);
}

TEST(the_wrapper_dies_of_the_terminals_quit_without_a_core)
{
    stage(RUN_NAME);
    int status = wait_status_after_key("exec $LOCK k sh -c ': >ready; " BUSY "'", '\034');

    REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGQUIT && !WCOREDUMP(status));
}

TEST(sigint_to_the_wrapper_alone_gives_an_exit_code)
{
    int status;

    stage(RUN_NAME);
    struct program *run = locked_start("", "echo $$; exec sleep 60");
    await_pid(run);
    REQUIRE(kill(run->pid, SIGINT) == 0 && waitpid(run->pid, &status, 0) == run->pid);
    REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) == 128 + SIGINT);
}

TEST(the_command_inherits_the_callers_signal_settings)
{
    stage(RUN_FILE);
    const char *show = "grep -E '^Sig(Blk|Ign)' /proc/self/status";

    ck_assert_str_eq(SHELL(scratch_printf("trap '' ALRM HUP; $LOCK -w 30 k %s", show))->out,
                     SHELL(scratch_printf("trap '' ALRM HUP; %s", show))->out);
}
