/* holdfast run --robust. */
#include "tests/cli/run/script.h"

#include <signal.h>
#include <stdlib.h>

/* Looks without clearing the mark. */
static bool is_abandoned(void)
{
    struct program *probe = SHELL("$LOCK --robust k sh -c 'echo \"$HOLDFAST_ABANDONED\"; exit 3'");

    ck_assert_int_eq(probe->status, 3);
    return strcmp(probe->out, "1\n") == 0;
}

TEST_LOOP(a_killed_command_leaves_a_mark_that_only_success_clears, 2)
{
    static const char *const cases[][2] = {
        {"--robust", "kill -9 $$"},
        {"--robust", "kill -PIPE $$"},
        {"--robust -o", "kill $$"},
        {"--robust", "kill -9 $PPID"},
    };

    stage(_i == 0 ? RUN_NAME : RUN_FILE);
    REQUIRE(setenv("HOLDFAST_ABANDONED", "1", 1) == 0); /* as from an outer run */
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        REQUIRE(!is_abandoned());
        program_finish(locked_start(cases[i][0], cases[i][1]));
        program_finish(locked_start("", "true"));
        REQUIRE(is_abandoned());
        REQUIRE(is_abandoned());
        program_finish(locked_start("--robust", "true"));
    }
    program_finish(locked_start("", "kill -9 $$"));
    REQUIRE(!is_abandoned());
}

TEST_LOOP(a_command_that_is_told_to_stop_is_judged_by_its_status, 4)
{
    int code = _i % 2;

    stage(RUN_NAME);
    struct program *run =
        locked_start(_i < 2 ? "--robust" : "--robust --mode 8",
                     scratch_printf("trap 'exit %d' TERM; " STEP " & wait", code));

    await_pid(run);
    REQUIRE(kill(run->pid, SIGTERM) == 0);
    ck_assert_int_eq(program_finish(run)->status, code);
    REQUIRE(!is_free());
    ck_assert_int_eq(SHELL("$LOCK -n --mode 1 k true")->status, _i < 2 ? 0 : 1);
    finish_steps();
    ck_assert_int_eq(is_abandoned(), code != 0);
}
