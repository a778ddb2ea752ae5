/* A run inside another. */
#include "tests/cli/run/script.h"

#include <stdlib.h>

static void await_waiters(size_t count)
{
    WAIT_UNTIL(length_of(JSON("locks", "--waiting")) == count);
}

static void await_hint(const struct program *program)
{
    WAIT_UNTIL(strstr(file_read(program->err_path), "--nest") != NULL);
}

TEST(either_runs_flag_lets_the_inner_one_have_the_lock)
{
    stage(RUN_NAME);
    ck_assert_int_eq(SHELL("$LOCK k $LOCK -n -E 42 k true")->status, 42);
    ck_assert_int_eq(SHELL("$LOCK --nest k $LOCK -n k true")->status, 0);
    ck_assert_int_eq(SHELL("$LOCK k $LOCK --nest -n k true")->status, 0);
    ck_assert_int_eq(SHELL("$LOCK --nest -F k $LOCK -n k true")->status, 0);
    ck_assert_int_eq(SHELL("$LOCK --nest -o -k j k $LOCK -n -k k j true")->status, 0);
}

TEST(a_program_nests_its_script_through_the_environment)
{
    stage(RUN_NAME);
    hf_session *s = session_open("program");

    ASSERT_OK(hf_lock(s, hf_name("k"), HF_EXCLUSIVE, 0, 0));
    REQUIRE(setenv("HOLDFAST_PARENT", hf_session_handle(s), 1) == 0);
    EXPECT(1, "run", "-n", "k", "true");
    REQUIRE(setenv("HOLDFAST_NEST", "1", 1) == 0);
    EXPECT(0, "run", "-n", "k", "true");
    EXPECT(0, "run", "--nest", "k", "-c", "test \"$HOLDFAST_NEST\" = 1");
    EXPECT(0, "run", "k", "-c", "test -z \"${HOLDFAST_NEST+set}\"");
}

TEST(the_flag_reaches_one_level_only)
{
    stage(RUN_NAME);
    ck_assert_int_eq(SHELL("$LOCK --nest k $LOCK j $LOCK -n -E 42 k true")->status, 42);
    ck_assert_int_eq(SHELL("$LOCK k $LOCK --nest j $LOCK -n k true")->status, 0);
}

TEST(a_run_of_a_file_is_detached_even_under_the_flag)
{
    stage(RUN_NAME);
    json_object *rows =
        json_of(SHELL("$LOCK --nest k $LOCK --file f holdfast sessions --json")->out);

    ck_assert_uint_eq(number_at(rows, "1/parent"), number_at(rows, "0/session"));
    ck_assert_str_eq(text_at(rows, "1/detached"), "true");
}

TEST(nested_runs_exclude_each_other_and_go_on_keeping_the_outer_lock)
{
    stage(RUN_NAME);
    struct program *outer =
        locked_start("--nest -k outer",
                     "$LOCK k sh -c 'echo $$; while [ ! -e go ] && [ -e busy ]; do sleep .01; "
                     "done' & while [ ! -e second ] && [ -e busy ]; do sleep .01; done; "
                     "exec $LOCK --label second k sh -c 'echo second; " BUSY "'");

    await_pid(outer);
    file_write("second", "");
    await_waiters(1);
    child_kill(outer->pid);
    file_write("go", "");
    await_output(outer, "second");
    WAIT_UNTIL(length_of(JSON("sessions")) == 2);
    ck_assert_int_eq(SHELL("$LOCK -n -E 42 outer true")->status, 42);
}

TEST_LOOP(a_reader_inside_a_reader_does_not_wait_behind_a_writer, LOCKER_COUNT)
{
    stage(_i);
    struct program *outer = locked_start("-s", "echo $$; " BUSY "; $LOCK -s -w 30 k echo inner");

    await_pid(outer);
    struct program *writer = locked_start("", "true");
    if (_i != FLOCK)
        await_waiters(1);
    finish_steps();
    ASSERT_CONTAINS(program_finish(outer)->out, "inner");
    ck_assert_int_eq(program_finish(writer)->status, 0);
}

TEST(a_run_in_the_background_is_told_once_and_waits_its_turn)
{
    stage(RUN_NAME);
    struct program *outer = locked_start("--label outer", "$LOCK k echo inner & " BUSY);

    await_hint(outer);
    ASSERT_CONTAINS(file_read(outer->err_path), "\"outer\") holds");
    await_waiters(1);
    finish_steps();
    await_output(outer, "inner");
    ck_assert_uint_eq(occurrences(file_read(outer->err_path), "\n"), 1);
    ck_assert_uint_eq(length_of(JSON("deadlocks")), 0);
}

/* Each outer run has one of two locks, and its inner run wants the other. */
static void start_cycle(const char *flag, struct program *runs[2])
{
    for (int i = 0; i < 2; i++) {
        runs[i] = script_start(scratch_printf("exec $LOCK %s %d sh -c 'echo $$; " BUSY
                                              "; $LOCK -w 30 -E 42 %d true'",
                                              flag, i, 1 - i));
        await_pid(runs[i]);
    }
    finish_steps();
}

TEST(a_cycle_of_detached_runs_gets_hints_and_no_victim)
{
    struct program *runs[2];

    stage(RUN_NAME);
    hf_session *s = session_open("stranger");
    ASSERT_OK(hf_lock(s, hf_name("j"), HF_EXCLUSIVE, 0, 0));
    struct program *bystander = locked_start("", "$LOCK j true");
    await_waiters(1);
    start_cycle("", runs);
    await_hint(runs[0]);
    await_hint(runs[1]);
    await_waiters(3);
    ck_assert_uint_eq(length_of(JSON("deadlocks")), 0);
    EXPECT(0, "cancel", text_at(JSON("locks", "--waiting", "--key", "1"), "0/session"));
    ck_assert_int_eq(program_finish(runs[0])->status, 42);
    ck_assert_int_eq(program_finish(runs[1])->status, 0);

    /* It has waited longer than they have, but not for its enclosing run. */
    ASSERT_OK(hf_unlock_all(s));
    ck_assert_str_eq(program_finish(bystander)->err, "");
}

TEST(a_cycle_of_nested_runs_has_one_victim)
{
    struct program *runs[2];

    stage(RUN_NAME);
    start_cycle("--nest", runs);
    ck_assert_int_eq(program_finish(runs[0])->status + program_finish(runs[1])->status, 42);
    ck_assert_uint_eq(length_of(JSON("deadlocks")), 1);
    ASSERT_CONTAINS(EXPECT(0, "deadlocks")->out, "waited for its nested session");
}

TEST(without_a_usable_parent_a_run_is_an_ordinary_one)
{
    stage(RUN_NAME);
    const char *handles[] = {SHELL("$LOCK k sh -c 'printf %s \"$HOLDFAST_PARENT\"'")->out,
                             "no handle", "", hf_session_handle(session_open("elsewhere"))};

    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        if (i == 3)
            DAEMON_START();
        REQUIRE(setenv("HOLDFAST_PARENT", handles[i], 1) == 0);
        struct program *run = EXPECT(0, "run", "--nest", "k", "holdfast", "locks", "--json");

        ck_assert_str_eq(text_at(json_of(run->out), "0/parent"), "null");
        ck_assert_str_eq(run->err, "");
    }
}

TEST(only_runs_with_the_flag_have_a_limit_on_their_depth)
{
    const char *plain = "true", *nested = "true";

    stage(RUN_NAME);
    for (int i = 0; i < 34; i++) {
        plain = scratch_printf("$LOCK -s k %s", plain);
        nested = scratch_printf("$LOCK --nest k %s", nested);
    }
    ck_assert_int_eq(SHELL(plain)->status, 0);
    struct program *refused = SHELL(nested);
    ck_assert_int_eq(refused->status, 71);
    ASSERT_CONTAINS(refused->err, "32");
}
