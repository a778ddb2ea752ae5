/* The command line, the directories, and --private. */
#include "tests/daemon/fixture.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

TEST(help_and_version_are_printed)
{
    ASSERT_CONTAINS(RUN("holdfastd", "--help")->out, "--runtime-dir DIR");
    ck_assert_str_eq(RUN("holdfastd", "--version")->out, "holdfastd " PACKAGE_VERSION "\n");
}

static const struct {
    const char *args[5];
    const char *message;
} misuses[] = {
    {{"--bogus\033[2J"}, "unknown option --bogus\\x1b[2J"},
    {{"--config"}, "a value is missing after --config"},
    {{"--runtime-dir", ""}, "a value is missing after --runtime-dir"},
    {{"true"}, "a command needs --private"},
    {{"--private"}, "--private needs a command"},
    {{"--private", "--runtime-dir", "x", "true"}, "drop --runtime-dir"},
    {{"--private", "--user", "true"}, "drop --user"},
};

TEST_LOOP(misuse_is_explained, COUNT_OF(misuses))
{
    const char *const *args = misuses[_i].args;
    struct program *run = RUN("holdfastd", "--check", args[0], args[1], args[2], args[3]);

    ck_assert_int_eq(run->status, EX_USAGE);
    ASSERT_CONTAINS(run->err, misuses[_i].message);
}

static mode_t mode_of(const char *path)
{
    struct stat status;

    REQUIRE(stat(path, &status) == 0);
    return status.st_mode & 07777;
}

TEST(files_get_their_modes_whatever_the_umask)
{
    struct daemon *daemon = daemon_new();

    umask(077);
    daemon_add_args(daemon, ARGS("--state-dir", scratch_path("a/b/state/"), SMALL_TABLE));
    daemon_launch(daemon);
    ck_assert_uint_eq(mode_of(daemon->dir), 0755);
    ck_assert_uint_eq(mode_of(daemon->socket), 0666);
    ck_assert_uint_eq(mode_of(runtime_file(daemon, "table")), 0600);
    ck_assert_uint_eq(mode_of(scratch_path("a/b/state")), 0700);
    ck_assert_uint_eq(mode_of(scratch_path("a/b/state/liveness")), 0600);
    daemon_stop(daemon);
    ck_assert_int_ne(access(daemon->socket, F_OK), 0);
}

TEST_LOOP(a_second_daemon_is_refused, 2)
{
    struct daemon *daemon = fixture_start();
    struct actor *holder = actor_start("holder");
    struct program *second;

    ASSERT_OK(actor_lock(holder, hf_id(1), HF_EXCLUSIVE, 0));
    second = RUN("holdfastd", "--force", "--runtime-dir", _i ? daemon->dir : scratch_path("other"),
                 "--state-dir", scratch_path(_i ? "other" : "state"));
    ck_assert_int_eq(second->status, EXIT_FAILURE);
    ASSERT_CONTAINS(second->err, "another holdfastd is already running");
    ck_assert(!newcomer_can_lock(hf_id(1)));
}

TEST(unusable_directories_are_explained)
{
    struct program *run =
        RUN("holdfastd", "--runtime-dir", scratch_path(scratch_printf("%0120d", 0)));

    ck_assert_int_eq(run->status, EXIT_FAILURE);
    ASSERT_CONTAINS(run->err, "choose a shorter --runtime-dir");
    file_write(scratch_path("file"), "");
    run = RUN("holdfastd", "--runtime-dir", scratch_path("file"));
    ck_assert_int_eq(run->status, EXIT_FAILURE);
    ASSERT_CONTAINS(run->err, "Not a directory; choose another with --runtime-dir");
}

TEST(private_serves_its_command_quietly_and_cleans_up)
{
    struct program *run = RUN(PRIVATE(
        "sh", "-c", "holdfast status >/dev/null && printf %s ${HOLDFAST_SOCKET%/socket}; exit 7"));

    ck_assert_int_eq(run->status, 7);
    ck_assert_str_eq(run->err, "");
    ASSERT_CONTAINS(run->out, "/holdfast-");
    ck_assert_int_ne(access(run->out, F_OK), 0);
}

TEST(private_gives_statuses_as_a_shell_does)
{
    ck_assert_int_eq(RUN(PRIVATE("sh", "-c", "kill -KILL $$"))->status, 128 + SIGKILL);
    ck_assert_int_eq(RUN(PRIVATE(scratch_path("missing")))->status, 127);
    ck_assert_int_eq(RUN(PRIVATE(scratch_dir()))->status, 126);
}

TEST(private_leaves_no_trace_in_its_command)
{
    /* Of the signals, only the first 32: glibc keeps the next for its threads. */
    static const char report[] = "grep -E '^Sig(Blk|Ign)' /proc/self/status | cut -c 1-7,17-; "
                                 "ulimit -n; ls /proc/self/fd";
    struct rlimit limit;

    REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = 200;
    REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    ck_assert_str_eq(RUN(PRIVATE("bash", "-c", report))->out, RUN("bash", "-c", report)->out);
}

static const int forwarded[] = {SIGHUP, SIGTERM, SIGUSR1};

TEST_LOOP(private_forwards_signals_and_serves_until_the_end, COUNT_OF(forwarded))
{
    static const char script[] =
        "trap 'kill $!; holdfast status >/dev/null && exit 9' HUP TERM USR1; "
        "sleep 60 & echo ready; wait";
    struct program *run = program_start(ARGS(PRIVATE("sh", "-c", script)));

    WAIT_UNTIL(strstr(file_read(run->out_path), "ready") != NULL);
    REQUIRE(kill(run->pid, forwarded[_i]) == 0);
    ck_assert_int_eq(program_finish(run)->status, 9);
}
