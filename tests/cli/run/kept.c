/* The lock of a command that was cut short lasts as long as its steps, and listings say so. */
#include "tests/cli/run/script.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void assert_kept_until_the_step_ends(void)
{
    REQUIRE(!is_free());
    finish_steps();
    ck_assert_int_eq(SHELL("$LOCK -w 30 k true")->status, 0);
}

TEST_LOOP(sigterm_to_the_wrapper_leaves_the_lock_to_the_step, LOCKER_COUNT)
{
    stage(_i);
    struct program *run = locked_start("", STEP "; true");

    await_pid(run);
    REQUIRE(kill(run->pid, SIGTERM) == 0);
    ck_assert_int_eq(program_finish(run)->status, 128 + SIGTERM);
    assert_kept_until_the_step_ends();
}

TEST_LOOP(sigkill_to_the_script_leaves_the_lock_to_the_step, LOCKER_COUNT)
{
    stage(_i);
    struct program *run = locked_start("", "sh -c 'kill -9 $PPID; " BUSY "'; true");

    ck_assert_int_eq(program_finish(run)->status, 128 + SIGKILL);
    assert_kept_until_the_step_ends();
}

TEST(terminate_leaves_the_lock_to_the_step)
{
    stage(RUN_NAME);
    struct program *run = locked_start("", STEP "; true");

    await_pid(run);
    EXPECT(0, "terminate", text_at(JSON("sessions"), "0/session"));
    program_finish(run);
    assert_kept_until_the_step_ends();
}

TEST_LOOP(an_exit_on_request_leaves_the_lock_to_the_step, 5)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1};

    stage(RUN_NAME);
    struct program *run =
        locked_start("", scratch_printf("trap 'exit 0' %d; " STEP " & wait", signals[_i]));

    await_pid(run);
    REQUIRE(kill(run->pid, signals[_i]) == 0);
    ck_assert_int_eq(program_finish(run)->status, 0);
    if (signals[_i] == SIGUSR1)
        REQUIRE(is_free());
    else
        assert_kept_until_the_step_ends();
}

/* flock(1) keeps the lock in all of these. */
TEST_LOOP(any_other_end_frees_the_lock_at_once, LOCKER_COUNT)
{
    static const char *const ends[] = {"exit 0", "exit 143", "kill -PIPE $$"};

    stage(_i);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        program_finish(locked_start("-s", scratch_printf(STEP " & %s", ends[i])));
        ck_assert_int_eq(is_free(), _i != FLOCK);
    }
}

TEST_LOOP(with_close_a_killed_command_frees_the_lock, LOCKER_COUNT)
{
    stage(_i);
    program_finish(locked_start("-o", STEP " & kill -9 $$"));
    REQUIRE(is_free());
}

TEST_LOOP(a_run_in_the_background_does_not_wait_for_its_own_descriptor, 2)
{
    stage(_i == 0 ? RUN_NAME : RUN_FILE);
    struct program *outer = locked_start("", "$LOCK k echo inner & echo $$; wait");
    pid_t script = await_pid(outer);

    WAIT_UNTIL(length_of(JSON("locks", "--waiting")) == 1);
    REQUIRE(kill(script, SIGKILL) == 0);
    await_output(outer, "inner");
}

TEST_LOOP(a_run_that_alone_keeps_the_lock_gets_it_without_waiting, 4)
{
    stage(_i % 2 == 0 ? RUN_NAME : RUN_FILE);
    const char *line = scratch_printf("$LOCK -F k $LOCK -n %s k echo inner", _i < 2 ? "" : "-o");

    ck_assert_str_eq(SHELL(line)->out, "inner\n");
}

TEST(an_inner_run_that_waits_for_another_lock_keeps_the_outer_one)
{
    stage(RUN_NAME);
    hf_session *s = session_open("holder");

    ASSERT_OK(hf_lock(s, hf_name("other"), HF_EXCLUSIVE, 0, 0));
    struct program *run = locked_start("-F", "exec $LOCK other " STEP);
    WAIT_UNTIL(length_of(JSON("locks", "--waiting")) == 1);
    REQUIRE(!is_free());
    ASSERT_OK(hf_unlock_all(s));
    await_pid(run);
    assert_kept_until_the_step_ends();
}

TEST(listings_name_the_processes_that_keep_a_lock)
{
    stage(RUN_NAME);
    struct program *run = locked_start("--label nightly", "echo $$; exec sleep 60");
    pid_t command = await_pid(run);
    const char *pids = scratch_printf("[%d]", command);
    const char *phrase = scratch_printf("kept by %d", command);

    ck_assert_str_eq(text_at(JSON("locks"), "0/kept"), "false");
    child_kill(run->pid);
    WAIT_UNTIL(strcmp(text_at(JSON("locks"), "0/kept"), "true") == 0);
    ck_assert_str_eq(text_at(JSON("locks"), "0/kept_by"), pids);
    ck_assert_str_eq(text_at(JSON("sessions"), "0/kept_by"), pids);
    ASSERT_CONTAINS(EXPECT(0, "locks")->out, phrase);
    ASSERT_CONTAINS(EXPECT(0, "sessions")->out, phrase);

    actor_queue(actor_start("\"kept\":true"), hf_name("k"), HF_SHARE);
    ck_assert_str_eq(text_at(JSON("blockers"), "0/kept_by"), pids);
    ck_assert_uint_eq(occurrences(EXPECT(0, "blockers", "--json")->out, "kept_by"), 1);
    ASSERT_CONTAINS(EXPECT(0, "blockers")->out, scratch_printf("(%s, \"nightly\")", phrase));
    child_kill(command);
}

TEST(a_keeper_of_another_daemons_session_is_not_named)
{
    pid_t commands[2];

    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        stage(RUN_NAME);
        commands[i] = await_pid(locked_start("-F", "echo $$; exec sleep 60"));
    }
    WAIT_UNTIL(strcmp(text_at(JSON("locks"), "0/kept"), "true") == 0);
    ck_assert_str_eq(text_at(JSON("locks"), "0/kept_by"), scratch_printf("[%d]", commands[1]));
}
