/* holdfast run --cluster, with the test in the place of holdfast-etcd. */
#include "tests/cli/run/script.h"

#include "common/mode.h"
#include "tests/support/keeper.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* So long that only the test moves the deadline. A quarter is 15 minutes, and a tenth 6. */
enum {
    TTL_MS = 3600000,
    TERM_MS = TTL_MS / 4,
    KILL_MS = TTL_MS / 10,
};

/* Notes SIGTERM in the file NAME.term and goes on. Its pid is in NAME.pid once it is ready. */
static const char stubborn[] = "trap 'echo >>$1.term' TERM; echo $$ >$1.new; mv $1.new $1.pid\n"
                               "while [ -e busy ]; do sleep .01; done";

static struct daemon *staged_daemon;

static struct fake_keeper *stage_host(uint32_t ttl_ms)
{
    struct fake_keeper *keeper;

    staged_daemon = stage(RUN_NAME);
    REQUIRE(setenv("LOCK", "holdfast run --cluster", 1) == 0);
    file_write("stubborn", stubborn);
    keeper = fake_keeper_join(ttl_ms);
    fake_keeper_give(keeper, "k", ALL_MODES);
    return keeper;
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static pid_t await_stubborn(const char *name)
{
    const char *path = scratch_printf("%s.pid", name);

    WAIT_UNTIL(exists(path));
    return (pid_t)strtol(file_read(path), NULL, 10);
}

static bool is_gone(pid_t pid)
{
    return kill(pid, 0) < 0;
}

static uint64_t token_of_run(const char *options)
{
    struct program *run = program_finish(locked_start(options, "echo $HOLDFAST_TOKEN; exit 3"));

    ck_assert_int_eq(run->status, 3);
    return strtoull(run->out, NULL, 10);
}

TEST(a_cluster_run_has_a_rising_token_and_a_lock_of_its_own)
{
    struct fake_keeper *keeper = stage_host(TTL_MS);
    hf_session *s = session_open("rival");
    uint64_t first = token_of_run(""), second = token_of_run("-n --mode row_share");

    ck_assert_uint_gt(first, 0);
    ck_assert_uint_gt(second, first);
    ck_assert_uint_eq(second, tenure_token(keeper->table, tenure_find(keeper->table, "k", 1)));

    struct program *run = locked_start("-s", "echo $$; " BUSY);

    await_pid(run);
    REQUIRE(!session_can_lock(s, hf_cluster_name("k"), HF_EXCLUSIVE));
    REQUIRE(session_can_lock(s, hf_cluster_name("k"), HF_SHARE));
    REQUIRE(session_can_lock(s, hf_name("k"), HF_EXCLUSIVE));
    REQUIRE(!is_free());
    finish_steps();
    ck_assert_int_eq(program_finish(run)->status, 0);
    REQUIRE(is_free());
}

TEST(a_cluster_run_waits_for_another_host_as_its_options_say)
{
    struct fake_keeper *keeper = stage_host(TTL_MS);
    pid_t server = fake_keeper_serve(keeper);

    EXPECT(0, "run", "--cluster", "-n", "unused", "true");
    EXPECT(42, "run", "--cluster", "-n", "-E", "42", "remote", "true");
    EXPECT(1, "run", "--cluster", "-w", "20ms", "remote", "true");
    child_kill(server);

    struct program *run = program_start(ARGS("holdfast", "run", "--cluster", "remote", "true"));

    fake_keeper_admit(keeper, fake_keeper_await(keeper, 0));
    ck_assert_int_eq(program_finish(run)->status, 0);
}

TEST(a_host_in_no_cluster_is_not_taken_for_a_conflict)
{
    DAEMON_START();
    ASSERT_CONTAINS(EXPECT(66, "run", "--cluster", "k", "false")->err, "holdfast-etcd");
    EXPECT(66, "run", "--cluster", "-n", "-E", "0", "k", "false");
}

TEST(what_cannot_go_with_cluster_is_a_usage_error)
{
    static const char *const options[] = {"-k other", "--no-fork", "--robust", "--file",
                                          "--slots 2"};
    char *name = memset(scratch_alloc(CLUSTER_NAME_MAX + 2), 'n', CLUSTER_NAME_MAX + 1);

    fake_keeper_serve(stage_host(TTL_MS));
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        struct program *run = program_finish(locked_start(options[i], "true"));

        ck_assert_int_eq(run->status, 64);
        ASSERT_CONTAINS(run->err, scratch_printf("--cluster and %.*s exclude",
                                                 (int)strcspn(options[i], " "), options[i]));
    }
    REQUIRE(!exists("k"));
    ASSERT_CONTAINS(EXPECT(64, "run", "--cluster", name, "true")->err, "1024");
    EXPECT(0, "run", "--cluster", name + 1, "true");
    EXPECT(0, "run", "--cl", "k", "true"); /* as in 0.1, --close */
    ck_assert_str_eq(EXPECT(0, "run", "--cl", "k", "-c", "echo $HOLDFAST_TOKEN")->out, "\n");
}

TEST(every_descendant_is_warned_and_then_killed_before_the_lapse)
{
    static const char *const names[] = {"command", "child", "leader", "orphan", "stopped"};
    struct fake_keeper *keeper = stage_host(TTL_MS);
    struct program *run = locked_start("", "sh stubborn child & setsid sh stubborn leader &"
                                           "(setsid sh stubborn orphan &); sh stubborn stopped &"
                                           "exec sh stubborn command");
    pid_t pids[COUNT_OF(names)];

    for (size_t i = 0; i < COUNT_OF(names); i++)
        pids[i] = await_stubborn(names[i]);
    REQUIRE(kill(pids[COUNT_OF(names) - 1], SIGSTOP) == 0);
    fake_keeper_set_time_left(keeper, TERM_MS);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        WAIT_UNTIL(exists(scratch_printf("%s.term", names[i])));
        REQUIRE(!is_gone(pids[i]));
    }
    cluster_end_term(keeper->table);
    ck_assert_int_eq(program_finish(run)->status, 71);
    ASSERT_CONTAINS(run->err, "SIGTERM and SIGKILL");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        REQUIRE(is_gone(pids[i]));
        ck_assert_str_eq(file_read(scratch_printf("%s.term", names[i])), "\n");
    }
}

/* The deadline stands still, and the thresholds come to it, with minutes to spare. */
TEST_LOOP(each_signal_comes_at_its_share_of_the_ttl, 2)
{
    struct fake_keeper *keeper = stage_host(TTL_MS);
    struct program *run =
        locked_start("", _i == 0 ? "echo $$ >c.new; mv c.new c.pid; " BUSY : "exec sh stubborn c");

    await_stubborn("c");

    int64_t due_ms = now_ms() + 400;

    fake_keeper_set_time_left(keeper, (_i == 0 ? TERM_MS : KILL_MS) + 400);
    ck_assert_int_eq(program_finish(run)->status, 71);
    ck_assert_int_ge(now_ms(), due_ms - 5);
    ASSERT_CONTAINS(run->err, _i == 0 ? "sent SIGTERM;" : "SIGKILL;");
    ck_assert_int_eq(number_at(JSON("status"), "locks"), 0);
}

TEST(getting_in_touch_again_does_not_take_back_the_warning)
{
    struct fake_keeper *keeper = stage_host(TTL_MS);
    struct program *run = locked_start("", "trap 'echo term; rm busy' TERM; echo $$; " BUSY
                                           "; until [ -e again ]; do sleep .01; done");

    await_pid(run);
    fake_keeper_set_time_left(keeper, TERM_MS);
    await_output(run, "term");
    fake_keeper_extend(keeper, TTL_MS);
    file_write("again", "");
    ck_assert_int_eq(program_finish(run)->status, 71);
    REQUIRE(is_free());
}

/* In the second case the command has ended meanwhile, and nobody can say whether in time. */
TEST_LOOP(a_wrapper_that_was_stopped_beyond_the_lapse_kills_at_once, 2)
{
    struct fake_keeper *keeper = stage_host(TTL_MS);
    struct program *run =
        locked_start("", "setsid sh stubborn left & echo $$; until [ -e end ]; do sleep .01; done");
    pid_t command = await_pid(run), left = await_stubborn("left");

    child_stop(run->pid);
    fake_keeper_set_time_left(keeper, 0);
    if (_i == 1) {
        file_write("end", "");
        WAIT_UNTIL(strstr(file_read(scratch_printf("/proc/%d/stat", command)), ") Z ") != NULL);
    }
    child_continue(run->pid);
    ck_assert_int_eq(program_finish(run)->status, 71);
    ASSERT_CONTAINS(run->err, "lapsed");
    REQUIRE(is_gone(command) && is_gone(left) && !exists("left.term"));
}

TEST(a_child_from_before_the_command_is_spared)
{
    struct fake_keeper *keeper = stage_host(TTL_MS);
    struct program *run = script_start("sh stubborn stranger & exec $LOCK k sh stubborn command");
    pid_t stranger = await_stubborn("stranger");

    await_stubborn("command");
    cluster_end_term(keeper->table);
    ck_assert_int_eq(program_finish(run)->status, 71);
    REQUIRE(!child_has_ended(stranger));
    child_kill(stranger);
}

TEST_LOOP(the_steps_of_a_command_that_was_cut_short_are_still_watched, 3)
{
    struct fake_keeper *keeper = stage_host(TTL_MS);
    struct program *run = locked_start("", "echo $$; sh stubborn step; true");
    pid_t command = await_pid(run), step = await_stubborn("step");

    REQUIRE(kill(command, SIGKILL) == 0);
    WAIT_UNTIL(is_gone(command));
    REQUIRE(!is_free() && !child_has_ended(run->pid));
    if (_i == 1) {
        REQUIRE(kill(run->pid, SIGHUP) == 0);
        WAIT_UNTIL(exists("step.term"));
    }
    if (_i == 2)
        cluster_end_term(keeper->table);
    else
        finish_steps();
    ck_assert_int_eq(program_finish(run)->status, _i == 2 ? 71 : 128 + SIGKILL);
    REQUIRE(is_gone(step));
    ck_assert_int_eq(number_at(JSON("status"), "locks"), 0);
}

TEST(a_command_that_ends_well_frees_the_key_and_leaves_its_background_alone)
{
    stage_host(TTL_MS);
    ck_assert_int_eq(program_finish(locked_start("", "sh stubborn server &"))->status, 0);

    pid_t server = await_stubborn("server");

    REQUIRE(is_free() && !child_has_ended(server));
    child_kill(server);
}

TEST(orphans_that_end_are_reaped_while_the_command_runs)
{
    stage_host(TTL_MS);

    struct program *run = locked_start("", "(sh -c 'echo $$; sleep .01' &); " BUSY "; exit 5");
    pid_t orphan = await_pid(run);

    WAIT_UNTIL(is_gone(orphan));
    finish_steps();
    ck_assert_int_eq(program_finish(run)->status, 5);
}

/* In the second case the hold lapses while the run waits, and it asks again. */
TEST_LOOP(a_command_is_not_started_only_to_be_stopped, 2)
{
    struct fake_keeper *keeper = stage_host(TTL_MS);

    fake_keeper_set_time_left(keeper, TERM_MS);
    ASSERT_CONTAINS(EXPECT(66, "run", "--cluster", "-n", "k", "touch", "ran")->err, "quarter");
    EXPECT(1, "run", "--cluster", "-w", "30ms", "k", "touch", "ran");

    struct program *run = locked_start("", "touch ran");

    WAIT_UNTIL(number_at(JSON("status"), "locks") == 1);
    REQUIRE(!exists("ran"));
    if (_i == 1)
        cluster_end_term(keeper->table);
    fake_keeper_extend(keeper, TTL_MS);
    if (_i == 1)
        fake_keeper_admit(keeper, fake_keeper_await(keeper, 0));
    ck_assert_int_eq(program_finish(run)->status, 0);
    REQUIRE(exists("ran"));
}

TEST(a_cluster_run_needs_no_daemon_once_it_waits)
{
    struct fake_keeper *keeper = stage_host(TTL_MS);
    struct program *run = script_start("exec $LOCK other sh -c 'echo $$; " BUSY "'");
    struct petition_copy *petition = fake_keeper_await(keeper, 0);

    daemon_kill(staged_daemon);
    fake_keeper_admit(keeper, petition);
    await_pid(run);
    fake_keeper_set_time_left(keeper, TERM_MS - 60000);
    ck_assert_int_eq(program_finish(run)->status, 71);
    daemon_launch(staged_daemon);
}

TEST(a_nested_cluster_run_has_its_own_token_but_no_exemption)
{
    fake_keeper_give(stage_host(TTL_MS), "inner", ALL_MODES);

    struct program *run = program_finish(locked_start(
        "--nest",
        "$LOCK inner sh -c \"[ \\$HOLDFAST_TOKEN != $HOLDFAST_TOKEN ]\" && $LOCK k true"));

    ck_assert_int_eq(run->status, 71);
    ASSERT_CONTAINS(run->err, "ancestor");
}

TEST(a_cluster_run_in_the_background_does_not_keep_the_key_that_it_waits_for)
{
    stage_host(TTL_MS);

    struct program *run = locked_start("", "$LOCK k touch ran & exec sh stubborn command");
    pid_t command = await_stubborn("command");

    WAIT_UNTIL(number_at(JSON("status"), "waiting") == 1);
    child_kill(run->pid);
    child_kill(command);
    WAIT_UNTIL(exists("ran"));
}

TEST(a_retired_table_stops_every_descendant_of_a_cluster_run)
{
    struct fake_keeper *keeper = stage_host(TTL_MS);
    struct program *run = locked_start("", "setsid " STEP " & wait");
    pid_t step = await_pid(run);

    session_close(keeper->session);
    REQUIRE(unlink(scratch_printf("%s/table", staged_daemon->dir)) == 0);
    staged_daemon->damaged = true;
    ck_assert_int_eq(program_finish(run)->status, 71);
    ASSERT_CONTAINS(run->err, "retired");
    REQUIRE(is_gone(step));
}
