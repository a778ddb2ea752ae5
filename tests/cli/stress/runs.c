/* Short runs of holdfast stress. */
#include "tests/support/stress.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

TEST(nothing_overlaps_or_stalls_while_workers_and_the_daemon_are_killed)
{
    /* An emulator is so slow that the usual rates would leave no time between the deaths. */
    struct program *run =
        test_is_emulated()
            ? TOOL("stress", "--clients=24", "--duration=15s", "--kill=600", "--kill-daemon=12")
            : TOOL("stress", "--clients=24", "--duration=5s", "--kill=12000", "--kill-daemon=120");

    stress_assert_clean(run);
    ck_assert_int_gt(stress_figure(run, "kills"), 0);
    ck_assert_int_gt(stress_figure(run, "daemon kills"), 0);
    stress_assert_every_feature(run);
    ASSERT_CONTAINS(run->out, "descriptors");

    char *directory = strchr(run->out, '"') + 1;
    *strstr(directory, "/socket") = '\0';
    ck_assert_int_ne(access(directory, F_OK), 0);
}

TEST(nothing_overlaps_or_stalls_in_strict_order_without_the_fast_path)
{
    stress_assert_clean(TOOL("stress", "--clients=8", "--duration=1s", "--kill", "--set",
                             "fast_path=off", "--set", "max_overtakes=0", "--set",
                             "relext_slots=1"));
}

TEST(a_run_on_a_given_daemon_leaves_it_as_it_was)
{
    struct daemon *daemon = DAEMON_START();
    hf_session *s = session_open("bystander");

    ASSERT_OK(hf_lock(s, hf_id(1), HF_EXCLUSIVE, 0, 0));
    stress_assert_clean(TOOL("stress", "--clients=8", "--duration=1s", "--socket", daemon->socket));
    ck_assert(!session_can_lock(session_open("other"), hf_id(1), HF_SHARE));
    ASSERT_OK(hf_unlock_all(s));
    WAIT_UNTIL(strstr(TOOL("locks", "--json")->out, "key") == NULL);
}

static struct program *start_long_run(const struct daemon *daemon, const char *stall_timeout)
{
    struct program *run =
        program_start(ARGS("holdfast", "stress", "--clients=4", "--duration=100s", "--socket",
                           daemon->socket, "--stall-timeout", stall_timeout));

    WAIT_UNTIL(strstr(file_read(run->out_path), "seconds") != NULL || child_has_ended(run->pid));
    return run;
}

TEST(an_interrupted_run_ends_with_its_checks)
{
    struct program *run = start_long_run(DAEMON_START(), "30s");

    kill(run->pid, SIGINT);
    stress_assert_clean(program_finish(run));
}

TEST(a_stall_is_a_violation)
{
    struct daemon *daemon = DAEMON_START();
    struct program *run = start_long_run(daemon, "1s");

    daemon_kill(daemon);
    kill(run->pid, SIGINT);
    program_finish(run);
    ck_assert_int_eq(run->status, 1);
    ASSERT_CONTAINS(run->err, "violation: no progress");
}

static struct program *run_with_bug(const char *bug, const char *stall_timeout)
{
    setenv("SEEDED_BUG", bug, true);
    /* An emulator needs a longer time between the waiters' polls, to sample a standstill. */
    return RUN(build_path("tests/cli/stress/buggy-holdfast"), "stress", "--clients=8",
               "--duration=25s", "--stall-timeout", stall_timeout, "--set",
               test_is_emulated() ? "claim_timeout=2s" : "claim_timeout=1s");
}

static const struct {
    const char *name, *complaint;
} bugs[] = {
    {"separate semaphores", "was granted permit"},
    {"limit too high", "under a limit of"},
    {"partial grant", "a request that failed has taken permit"},
    {"never detached", "overlap"},
    {"parent refused", "as a parent, though it lives"},
    {"sibling released", "overlap"},
    {"report repeated", "had no result to give"},
};

TEST_LOOP(a_seeded_bug_is_a_violation, COUNT_OF(bugs))
{
    struct program *run = run_with_bug(bugs[_i].name, "20s");

    ck_assert_int_eq(run->status, 1);
    ASSERT_CONTAINS(run->err, bugs[_i].complaint);
}

/* These two show as a stall, in which the report says where each worker is. */
TEST_LOOP(a_seeded_bug_that_stops_a_worker_is_a_violation, 2)
{
    struct program *run = run_with_bug(_i == 0 ? "parent ignored" : "report lost", "1500ms");

    ck_assert_int_eq(run->status, 1);
    ASSERT_CONTAINS(run->err, _i == 0 ? "is in a wait for its nested sessions" : "is in poll");
}

TEST(a_run_fits_on_a_daemon_with_hardly_more_sessions_than_workers)
{
    struct daemon *daemon = DAEMON_START("max_sessions=10");

    stress_assert_clean(
        TOOL("stress", "--clients=8", "--duration=1500ms", "--socket", daemon->socket));
}

TEST(a_lost_wake_up_is_a_violation)
{
    struct program *run = run_with_bug("lost wake-ups", "30s");

    ck_assert_int_eq(run->status, 1);
    ASSERT_CONTAINS(run->err, "violation: lost wake-up");
    ASSERT_CONTAINS(run->err, ") is in ");
}

/* Each deadlock here brings the whole run to a standstill, which no wake-up is owed for. */
TEST(waiting_for_a_slow_detector_is_no_lost_wake_up)
{
    stress_assert_clean(
        TOOL("stress", "--clients=4", "--duration=1s", "--set", "deadlock_timeout=700ms"));
}

TEST(a_run_that_cannot_start_says_why)
{
    struct program *run = TOOL("stress", "--socket", scratch_path("none"));

    ck_assert_int_eq(run->status, 66);
    run = TOOL("stress", "--set", "no_such_setting=1");
    ck_assert_int_eq(run->status, 66);
    ASSERT_CONTAINS(run->err, "no_such_setting");
    run = TOOL("stress", "--socket", scratch_path("none"), "--kill-daemon");
    ck_assert_int_eq(run->status, 64);
    ASSERT_CONTAINS(run->err, "private daemon");
    ASSERT_CONTAINS(TOOL("stress", "--kill", "600")->err, "--kill=600");
    ck_assert_int_eq(TOOL("stress", "--clients=0")->status, 64);
    ck_assert_int_eq(TOOL("stress", "--clients=16385")->status, 64);
    ck_assert_int_eq(TOOL("stress", "--duration=0")->status, 64);
}
