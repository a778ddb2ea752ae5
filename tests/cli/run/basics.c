/* holdfast run: its options and exit codes, and how long the lock lasts after an ordinary end. */
#include "tests/cli/tool.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum holder {
    FREE,
    SHARED,
    EXCLUSIVE,
};

/* "@" stands for the lock. */
static const struct flock_case {
    enum holder holder;
    int code;
    const char *args[8];
} cases[] = {
    {FREE, 0, {"@", "true"}},
    {FREE, 7, {"@", "sh", "-c", "exit 7"}},
    {FREE, 7, {"@", "-c", "exit 7"}},
    {FREE, 7, {"@", "--command", "exit 7"}},
    {FREE, 7, {"-F", "@", "-c", "exit 7"}},
    {FREE, 7, {"--close", "--", "@", "-c", "exit 7"}},
    {FREE, 128 + SIGKILL, {"@", "-c", "kill -9 $$"}},
    {FREE, 0, {"@", "test", "-n", "-x"}},
    {FREE, 0, {"-E", "9", "-n", "@", "true"}},
    {FREE, 69, {"@", "/nonexistent"}},
    {FREE, 69, {"--no-fork", "@", "/nonexistent"}},
    {FREE, 69, {"@", "/"}},
    {FREE, 69, {"@", "-n", "true"}},
    {FREE, 64, {NULL}},
    {FREE, 64, {"@"}},
    {FREE, 64, {"@", "-c"}},
    {FREE, 64, {"@", "-c", "true", "more"}},
    {FREE, 64, {"-c", "true", "@"}},
    {FREE, 64, {"-o", "-F", "@", "true"}},
    {FREE, 64, {"-w", "soon", "@", "true"}},
    {FREE, 64, {"-w", "", "@", "true"}},
    {FREE, 64, {"-E", "256", "@", "true"}},
    {FREE, 64, {"-E", "-1", "@", "true"}},
    {FREE, 64, {"-E", "1x", "@", "true"}},
    {FREE, 64, {"--bogus", "@", "true"}},
    {FREE, 64, {"-w"}},
    {EXCLUSIVE, 1, {"-n", "@", "true"}},
    {EXCLUSIVE, 1, {"--nb", "--shared", "@", "true"}},
    {EXCLUSIVE, 1, {"--nonblock", "@", "true"}},
    {EXCLUSIVE, 1, {"-w", "0", "@", "true"}},
    {EXCLUSIVE, 1, {"--wait", ".01", "@", "true"}},
    {EXCLUSIVE, 1, {"-n", "-w", "1000", "@", "true"}},
    {EXCLUSIVE, 1, {"-w", "1000", "-n", "@", "true"}},
    {EXCLUSIVE, 0, {"-nE0", "@", "false"}},
    {EXCLUSIVE, 255, {"--timeout=1e-3", "--conflict-exit-code=255", "@", "true"}},
    {SHARED, 0, {"-sn", "@", "true"}},
    {SHARED, 0, {"-xsn", "@", "true"}},
    {SHARED, 1, {"-sxn", "@", "true"}},
    {SHARED, 1, {"-sen", "@", "true"}},
    {SHARED, 1, {"-s", "--exclusive", "-n", "@", "true"}},
};

static void check_case(const struct flock_case *test, const char *const *program, const char *lock)
{
    const char *argv[12] = {0};
    struct program *result;
    size_t count = 0;

    while (*program)
        argv[count++] = *program++;
    for (const char *const *arg = test->args; *arg; arg++)
        argv[count++] = strcmp(*arg, "@") == 0 ? lock : *arg;
    result = program_finish(program_start(argv));
    if (result->status != test->code || (*result->err != '\0') != (test->code / 10 == 6))
        FAIL("%s, case %td: exit code %d, and said: %s", argv[0], test - cases, result->status,
             result->err);
}

TEST(exit_codes_are_as_documented)
{
    DAEMON_START();
    hf_session *s = session_open("holder");

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (cases[i].holder != FREE)
            ASSERT_OK(hf_lock(s, hf_name("k"), cases[i].holder == SHARED ? HF_SHARE : HF_EXCLUSIVE,
                              0, WAIT_LIMIT_MS));
        check_case(&cases[i], ARGS("holdfast", "run"), "k");
        ASSERT_OK(hf_unlock_all(s));
    }
}

static void check_cases_on_a_file(const char *const *program)
{
    const char *path = scratch_path("lock");
    int fd = open(path, O_CREAT | O_RDWR | O_CLOEXEC, 0600);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        static const int operations[] = {LOCK_UN, LOCK_SH, LOCK_EX};

        REQUIRE(flock(fd, operations[cases[i].holder]) == 0);
        check_case(&cases[i], program, path);
    }
}

TEST(a_file_gives_the_same_exit_codes)
{
    DAEMON_START();
    check_cases_on_a_file(ARGS("holdfast", "run", "--file"));
}

TEST(the_real_flock_gives_the_same_exit_codes)
{
    require_program("flock");
    check_cases_on_a_file(ARGS("flock"));
}

TEST(forms_without_a_meaning_are_explained)
{
    ASSERT_CONTAINS(EXPECT(64, "run", "9")->err, "no meaning here");
    ASSERT_CONTAINS(EXPECT(64, "run", "-u", "9")->err, "no meaning here");
    ASSERT_CONTAINS(EXPECT(64, "run", "", "true")->err, "1 to 4096 bytes");
    ASSERT_CONTAINS(EXPECT(64, "run", scratch_printf("%4097s", ""), "true")->err, "not 4097");
    ASSERT_CONTAINS(EXPECT(64, "run", "-w", "-1", "k", "true")->err, "timeout");
    ASSERT_CONTAINS(EXPECT(64, "run", "-w", "nan", "k", "true")->err, "timeout");
    ASSERT_CONTAINS(EXPECT(64, "run", "--mode", "9", "k", "true")->err, "row_exclusive");
}

TEST(options_that_exclude_each_other_are_refused_before_anything_is_made)
{
    static const char *const pairs[][2] = {
        {"--robust", "-kother"}, {"--robust", "-s"},    {"--robust", "--mode=6"},
        {"--robust", "-F"},      {"--file", "-kother"}, {"--file", "--mode=8"},
        {"--file", "--mode=1"},
    };
    const char *path = scratch_path("lock");

    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        ASSERT_CONTAINS(EXPECT(64, "run", pairs[i][0], pairs[i][1], path, "true")->err,
                        pairs[i][0]);
    ASSERT_CONTAINS(EXPECT(64, "run", "-k", "", "k", "true")->err, "1 to 4096 bytes");
    REQUIRE(access(path, F_OK) < 0);
}

TEST(several_names_are_taken_together_or_not_at_all)
{
    DAEMON_START();
    hf_session *s = session_open("holder");
    json_object *locks =
        JSON("run", "--label", "both", "-k", "a", "-k", "b", "-ka", "c", "holdfast", "locks");

    ck_assert_uint_eq(length_of(locks), 3);
    ck_assert_str_eq(text_at(locks, "2/label"), "both");
    ASSERT_OK(hf_lock(s, hf_name("b"), HF_SHARE, 0, 0));
    EXPECT(1, "run", "-w", ".01", "-k", "a", "-k", "b", "c", "true");
    EXPECT(0, "run", "-sn", "-k", "a", "-k", "b", "c", "true");
}

TEST(a_name_like_a_relative_path_gets_one_line_about_file)
{
    DAEMON_START();
    REQUIRE(chdir(scratch_dir()) == 0);
    ASSERT_CONTAINS(EXPECT(0, "run", "./k", "true")->err, "--file");
    ck_assert_uint_eq(
        occurrences(EXPECT(0, "run", "-k", "../a", "-k", "../b", "k", "true")->err, "\n"), 1);
    ck_assert_str_eq(EXPECT(0, "run", "-k", ".k", "/k", "true")->err, "");
    ck_assert_str_eq(EXPECT(0, "run", "--file", "./k", "true")->err, "");
}

TEST(a_script_without_an_interpreter_line_runs)
{
    const char *path = scratch_path("script");

    DAEMON_START();
    file_write(path, "exit 7\n");
    REQUIRE(chmod(path, 0700) == 0);
    if (RUN(path)->status != 7)
        test_skip("the test's directory allows no programs");
    EXPECT(7, "run", "k", path);
}

TEST(the_command_holds_the_mode_that_was_asked_for)
{
    static const char *const modes[][2] = {{"ROW-EXCLUSIVE", "row_exclusive"},
                                           {"1", "access_share"},
                                           {"access_exclusive", "access_exclusive"}};

    DAEMON_START();
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        json_object *locks = JSON("run", "--mode", modes[i][0], "9", "--", "holdfast", "locks");

        ck_assert_str_eq(text_at(locks, "0/mode"), modes[i][1]);
        ck_assert_str_eq(text_at(locks, "0/label"), "run holdfast");
    }
}

TEST(a_string_runs_in_the_users_shell)
{
    DAEMON_START();
    REQUIRE(setenv("SHELL", "echo", 1) == 0);
    ck_assert_str_eq(EXPECT(0, "run", "k", "-c", "a b")->out, "-c a b\n");
    REQUIRE(unsetenv("SHELL") == 0);
    ck_assert_str_eq(EXPECT(0, "run", "k", "-c", "echo $0")->out, "/bin/sh\n");
}

TEST(verbose_names_the_holder)
{
    DAEMON_START();
    ASSERT_CONTAINS(EXPECT(0, "run", "--verbose", "k", "true")->out, "getting lock took");
    ASSERT_OK(hf_lock(session_open("squatter"), hf_name("k"), HF_SHARE, 0, 0));
    ASSERT_CONTAINS(EXPECT(1, "run", "--verbose", "-n", "k", "true")->err, "squatter");
}

TEST(a_waiting_command_runs_once_the_lock_is_free)
{
    DAEMON_START();
    hf_session *s = session_open("holder");

    ASSERT_OK(hf_lock(s, hf_name("k"), HF_SHARE, 0, 0));
    struct program *run = program_start(ARGS("holdfast", "run", "k", "echo", "ran"));
    WAIT_UNTIL(length_of(JSON("locks", "--waiting")) == 1);
    ck_assert_str_eq(file_read(run->out_path), "");
    ASSERT_OK(hf_unlock_all(s));
    ck_assert_str_eq(program_finish(run)->out, "ran\n");
}

/* Starts a script that prints a pid, and waits for that. Orphans become this process's children. */
static struct program *start_script(const char *option, const char *script, pid_t *printed)
{
    struct program *run;

    REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    run = program_start(ARGS("holdfast", "run", option, "k", "sh", "-c", script));
    WAIT_UNTIL(strchr(file_read(run->out_path), '\n'));
    *printed = (pid_t)strtol(file_read(run->out_path), NULL, 10);
    return run;
}

TEST(a_background_process_does_not_keep_the_lock)
{
    pid_t background;

    DAEMON_START();
    ck_assert_int_eq(program_finish(start_script("-x", "sleep 60 & echo $!", &background))->status,
                     0);
    EXPECT(0, "run", "-n", "k", "true");
    REQUIRE(!child_has_ended(background));
    child_kill(background);
}

TEST(after_sigkill_of_the_wrapper_the_lock_lasts_until_the_command_ends)
{
    pid_t command;

    DAEMON_START();
    child_kill(start_script("-x", "exec 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-; echo $$; exec sleep 60",
                            &command)
                   ->pid);
    WAIT_UNTIL(strcmp(text_at(JSON("sessions"), "0/state"), "kept") == 0);
    EXPECT(1, "run", "-n", "k", "true");
    ASSERT_CONTAINS(EXPECT(1, "terminate", text_at(JSON("sessions"), "0/session"))->err, "exited");
    child_kill(command);
    EXPECT(0, "run", "-w", "30", "k", "true");
}

TEST(with_close_only_the_wrapper_keeps_the_lock)
{
    pid_t command;

    DAEMON_START();
    struct program *run = start_script("-o", "echo $$; exec sleep 60", &command);
    EXPECT(1, "run", "-n", "k", "true");
    child_kill(run->pid);
    EXPECT(0, "run", "-w", "30", "k", "true");
    REQUIRE(!child_has_ended(command));
    child_kill(command);
}

TEST(with_no_fork_the_last_descriptor_keeps_the_lock)
{
    pid_t background;

    DAEMON_START();
    struct program *run = start_script("-F", "sleep 60 & echo $! $$", &background);
    ASSERT_CONTAINS(program_finish(run)->out, scratch_printf(" %d\n", run->pid));
    EXPECT(1, "run", "-n", "k", "true");
    child_kill(background);
    EXPECT(0, "run", "-w", "30", "k", "true");
}

TEST(signals_reach_the_command_which_keeps_the_lock_while_it_cleans_up)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

    DAEMON_START();
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        const char *script = scratch_printf(
            "sleep 60 & trap 'kill -9 $!; wait; holdfast run -n -E 42 k true; exit $?' %d; "
            "echo $$; wait",
            signals[i]);
        pid_t command;

        (void)signal(signals[i], SIG_DFL); /* a shell cannot trap what came ignored */
        struct program *run = start_script("-x", script, &command);
        REQUIRE(kill(run->pid, signals[i]) == 0);
        ck_assert_int_eq(program_finish(run)->status, 42);
    }
}

TEST(the_status_comes_through_when_sigchld_is_ignored)
{
    DAEMON_START();
    pid_t pid = child_fork();
    if (pid == 0) {
        (void)signal(SIGCHLD, SIG_IGN);
        execlp("holdfast", "holdfast", "run", "k", "sh", "-c", "exit 7", NULL);
        _exit(127);
    }
    ck_assert_int_eq(child_wait(pid), 7);
}

TEST(the_lock_outlasts_a_restart_of_the_daemon)
{
    struct daemon *daemon = DAEMON_START();
    pid_t command;
    struct program *run = start_script("-x", "echo $$; exec sleep 60", &command);

    daemon_kill(daemon);
    daemon_launch(daemon);
    EXPECT(1, "run", "-n", "k", "true");
    REQUIRE(kill(run->pid, SIGTERM) == 0);
    ck_assert_int_eq(program_finish(run)->status, 128 + SIGTERM);
    EXPECT(0, "run", "-n", "k", "true");
}
