/* --slots and --take. */
#include "tests/cli/run/script.h"

#include <signal.h>

#define SHOW "echo $HOLDFAST_SLOTS; "

TEST(commands_get_the_lowest_free_numbers_and_wait_when_too_few_are_left)
{
    stage(RUN_NAME);
    struct program *one = locked_start("--slots 4", SHOW "exec sleep 60");

    await_output(one, "0\n");
    await_output(locked_start("--slots 4 --take 2", SHOW BUSY), "1,2\n");
    ck_assert_str_eq(SHELL("$LOCK --slots 4 -n k -c '" SHOW "'")->out, "3\n");
    ck_assert_int_eq(SHELL("$LOCK --slots 4 --take 2 -n -E 42 k true")->status, 42);
    ck_assert_int_eq(SHELL("$LOCK --slots 3 -w .01 -E 42 k true")->status, 42);
    REQUIRE(is_free());

    struct program *waiter = locked_start("--slots 4 --take 2", SHOW);
    WAIT_UNTIL(length_of(JSON("locks", "--waiting")) == 1);
    REQUIRE(kill(one->pid, SIGTERM) == 0);
    ck_assert_str_eq(program_finish(waiter)->out, "0,3\n");
}

TEST(a_permit_is_kept_as_a_lock_is)
{
    stage(RUN_NAME);
    struct program *run = locked_start("--slots 1", STEP "; true");

    await_pid(run);
    child_kill(run->pid);
    WAIT_UNTIL(strcmp(text_at(JSON("locks"), "0/kept"), "true") == 0);
    ck_assert_int_eq(SHELL("$LOCK --slots 1 -n -E 42 k true")->status, 42);
    finish_steps();
    ck_assert_int_eq(SHELL("$LOCK --slots 1 -w 30 k true")->status, 0);
    ck_assert_int_eq(SHELL("$LOCK --slots 1 -F k $LOCK --slots 1 -n k true")->status, 0);
}

TEST(a_nested_run_that_waits_for_its_enclosing_runs_permit_is_a_deadlock)
{
    stage(RUN_NAME);
    struct program *run = SHELL("$LOCK --nest --slots 1 k $LOCK --slots 1 -w 30 -E 42 k true");

    ck_assert_int_eq(run->status, 42);
    ASSERT_CONTAINS(run->err, "deadlock");
    WAIT_UNTIL(length_of(JSON("deadlocks")) == 1);
    ck_assert_str_eq(text_at(JSON("deadlocks"), "0/cycle/0/mode"), "permit");
    ASSERT_CONTAINS(EXPECT(0, "deadlocks")->out, "1 of 1 permits on \"k\"");
}

TEST(the_most_permits_fit_in_the_environment)
{
    stage(RUN_NAME);
    struct program *run =
        SHELL("$LOCK --slots 65536 --take 16384 k -c 'echo ${HOLDFAST_SLOTS##*,}'");

    ck_assert_str_eq(run->out, "16383\n");
}

TEST(options_that_do_not_go_together_are_refused)
{
    static const char *const bad[] = {
        "--slots 0",
        "--slots 65537",
        "--slots x",
        "--take 1",
        "--slots 2 --take 3",
        "--slots 2 --take 0",
        "--slots 65536 --take 16385",
        "--slots 2 -k j",
        "--slots 2 -s",
        "-x --slots 2",
        "--slots 2 --mode 7",
        "--slots 2 --file",
        "--slots 2 --robust",
        "--file --nest",
    };

    stage(RUN_NAME);
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct program *run = SHELL(scratch_printf("$LOCK %s k echo ran", bad[i]));

        ck_assert_msg(run->status == 64 && run->out[0] == '\0', "%s: %d", bad[i], run->status);
    }
    /* Release 0.1 took this for --timeout. */
    ck_assert_int_eq(SHELL("$LOCK --t 30 k true")->status, 0);
}
