/* holdfast run --file, beside the real flock(1) on the same file. */
#include "tests/cli/run/script.h"

#include <sys/stat.h>
#include <unistd.h>

TEST(a_run_excludes_flock_under_every_path_of_the_file)
{
    struct stat file;

    stage(RUN_FILE);
    await_pid(locked_start("-s", STEP));
    REQUIRE(link("k", "hard") == 0 && symlink("k", "soft") == 0 && stat("k", &file) == 0);
    ck_assert_int_eq(RUN("flock", "-n", "k", "true")->status, 1);
    ck_assert_int_eq(RUN("flock", "-sn", "k", "true")->status, 0);
    ASSERT_CONTAINS(EXPECT(1, "run", "--verbose", "-n", "--file", "hard", "true")->err, "run sh");
    EXPECT(1, "run", "-n", "--file", "soft", "true");
    EXPECT(0, "run", "-n", "k", "true");
    ck_assert_str_eq(text_at(JSON("locks"), "0/key"),
                     scratch_printf("file:%s:%s", decimal(file.st_dev), decimal(file.st_ino)));
}

TEST(a_run_waits_for_flock)
{
    stage(FLOCK);
    await_pid(locked_start("", STEP));
    ASSERT_CONTAINS(EXPECT(9, "run", "--verbose", "-w.05", "-E9", "--file", "k", "true")->err,
                    "another program");
    struct program *run = program_start(ARGS("holdfast", "run", "--file", "k", "ls", "busy"));
    WAIT_UNTIL(length_of(JSON("locks")) == 1 && is_asleep(run->pid));
    finish_steps();
    ASSERT_CONTAINS(program_finish(run)->err, "busy"); /* it ran, and the file had gone */
}

TEST_LOOP(the_flock_outlasts_the_wrapper, 2)
{
    stage(RUN_FILE);
    struct program *run = locked_start(_i == 0 ? "" : "-F", STEP " & wait");

    await_pid(run);
    child_kill(run->pid);
    ck_assert_int_eq(RUN("flock", "-n", "k", "true")->status, 1);
    finish_steps();
    ck_assert_int_eq(RUN("flock", "-w", "30", "k", "true")->status, 0);
}

TEST_LOOP(files_are_opened_as_flock_opens_them, 2)
{
    stage(_i == 0 ? FLOCK : RUN_FILE);
    struct program *missing = SHELL("$LOCK nowhere/k true");

    ck_assert_int_eq(missing->status, 66);
    ASSERT_CONTAINS(missing->err, "nowhere/k");
    ck_assert_int_eq(SHELL("$LOCK . flock -n -E 9 . true")->status, 9);
    ck_assert_str_eq(SHELL("echo data >k; $LOCK k cat k")->out, "data\n");
    ck_assert_str_eq(SHELL("umask 027; $LOCK new stat -c %a new")->out, "640\n");
}
