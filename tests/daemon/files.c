/* The daemon's files removed, or left by another version. */
#include "tests/daemon/fixture.h"

#include "shm/core/layout.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LIVENESS_LAYOUT_OFFSET = 16,
    LIVENESS_BOOT_ID_OFFSET = 256,
};

static const char *const losses[] = {"d1/table", "d1", "state/liveness", "state"};

static void check_outage(const struct daemon *daemon, struct actor *holder)
{
    ASSERT_STATUS(actor_do(holder, hf_check), HF_LOST);
    ck_assert(daemon_answers(daemon->socket));
    ASSERT_STATUS(try_connect(), HF_UNAVAILABLE);
    ASSERT_CONTAINS(hf_errmsg(NULL), "restart holdfastd with --force");
}

static hf_status disconnect(hf_session *s)
{
    hf_disconnect(s);
    return HF_OK;
}

/* The holder dies in even rounds, and disconnects in odd ones. */
TEST_LOOP(a_file_lost_while_the_daemon_is_down_retires_the_table, 2 * COUNT_OF(losses))
{
    struct daemon *daemon = fixture_start();
    struct actor *holder = start_holder(1);

    daemon_kill(daemon);
    tree_remove(scratch_path(losses[_i / 2]));
    daemon_launch(daemon);
    check_outage(daemon, holder);
    daemon_kill(daemon);
    daemon_launch(daemon);
    check_outage(daemon, holder);
    if (_i % 2 == 0)
        child_kill(holder->pid);
    else
        ASSERT_OK(actor_do(holder, disconnect));
    ck_assert(newcomer_can_lock(hf_id(1)));
}

TEST_LOOP(a_file_lost_while_the_daemon_runs_retires_the_table, COUNT_OF(losses) + 1)
{
    struct daemon *daemon = fixture_start();
    struct actor *holder = start_holder(1);
    struct actor *waiter = actor_start("waiter");

    actor_request(waiter, hf_id(1), HF_EXCLUSIVE, 0, HF_FOREVER);
    WAIT_UNTIL(TOOL("locks", "--json")->status == 0 &&
               strstr(TOOL("locks", "--json")->out, "waiter") != NULL);
    child_stop(daemon->pid);
    if (_i == COUNT_OF(losses))
        tree_remove(daemon->dir);
    tree_remove(scratch_path(losses[_i == COUNT_OF(losses) ? _i - 1 : _i]));
    child_continue(daemon->pid);
    ASSERT_STATUS(actor_result(waiter), HF_LOST);
    WAIT_UNTIL(daemon_answers(daemon->socket));
    check_outage(daemon, holder);
    actor_finish(waiter);
    check_outage(daemon, holder);
    child_kill(holder->pid);
    ck_assert(newcomer_can_lock(hf_id(1)));
    ASSERT_CONTAINS(daemon_log(daemon), "one of its files was removed");
}

TEST(a_new_table_comes_by_itself_once_the_old_sessions_have_left)
{
    struct daemon *daemon = fixture_start();
    struct actor *holder = start_holder(1);

    REQUIRE(unlink(runtime_file(daemon, "table")) == 0);
    daemon_await_log(daemon, "the table was retired");
    actor_finish(holder);
    WAIT_UNTIL(count_occurrences(daemon_log(daemon), "made table") == 2);
}

TEST_LOOP(force_makes_a_new_table_and_the_old_sessions_are_told, COUNT_OF(losses))
{
    struct daemon *daemon = fixture_start();
    struct actor *holder = start_holder(1);

    daemon_stop(daemon);
    tree_remove(scratch_path(losses[_i]));
    daemon_launch_forced(daemon);
    ASSERT_STATUS(actor_do(holder, hf_check), HF_LOST);
    ck_assert(newcomer_can_lock(hf_id(1)));
    ASSERT_CONTAINS(daemon_log(daemon), "because of --force");
}

TEST(a_removed_socket_or_id_file_is_put_back_and_costs_no_lock)
{
    struct daemon *daemon = fixture_start();
    struct actor *holder = start_holder(1);

    REQUIRE(unlink(daemon->socket) == 0 && unlink(state_file("xids")) == 0);
    WAIT_UNTIL(daemon_answers(daemon->socket) && access(state_file("xids"), F_OK) == 0);
    ASSERT_OK(actor_do(holder, hf_check));
    ck_assert(!newcomer_can_lock(hf_id(1)));
}

TEST(a_daemon_whose_directory_was_taken_over_retires_its_table_and_exits)
{
    struct daemon *daemon = DAEMON_START("max_locks=10");
    struct actor *holder = start_holder(1);
    struct daemon *successor = daemon_new();

    child_stop(daemon->pid);
    REQUIRE(rename(daemon->dir, scratch_path("moved")) == 0);
    successor->socket = daemon->socket;
    daemon_add_args(successor, ARGS("--runtime-dir", daemon->dir, SMALL_TABLE));
    daemon_launch(successor);
    child_continue(daemon->pid);
    ck_assert_int_eq(daemon_wait(daemon), EXIT_FAILURE);
    ASSERT_STATUS(actor_do(holder, hf_check), HF_LOST);
    ASSERT_OK(try_connect());
}

static void pose_as_another_layout(const struct daemon *daemon)
{
    uint32_t version = TABLE_LAYOUT_VERSION + 1;

    file_patch(runtime_file(daemon, "table"), offsetof(struct table_header, layout_version),
               &version, sizeof version);
    file_patch(state_file("liveness"), LIVENESS_LAYOUT_OFFSET, &version, sizeof version);
}

TEST_LOOP(another_layout_is_refused_while_its_sessions_live, 2)
{
    struct daemon *daemon = fixture_start();
    struct actor *holder = start_holder(1);

    daemon_stop(daemon);
    pose_as_another_layout(daemon);
    ck_assert_int_eq(daemon_fails(daemon), EXIT_FAILURE);
    ASSERT_CONTAINS(daemon_log(daemon),
                    scratch_printf("layout version %d", TABLE_LAYOUT_VERSION + 1));
    ASSERT_OK(actor_do(holder, hf_check));
    if (_i == 0) {
        child_kill(holder->pid);
        daemon_launch(daemon);
    } else {
        daemon_launch_forced(daemon);
        ASSERT_STATUS(actor_do(holder, hf_check), HF_LOST);
    }
    ck_assert(newcomer_can_lock(hf_id(1)));
}

TEST(the_liveness_file_keeps_its_format)
{
    struct daemon *daemon = fixture_start();
    struct actor *holder = start_holder(1);
    struct flock lock = {.l_type = F_WRLCK, .l_start = (off_t)holder->id * 2, .l_len = 2};
    int fd = open(state_file("liveness"), O_RDONLY | O_CLOEXEC);
    unsigned char found[296], expected[296] = "fastlive";
    uint64_t id = table_id(daemon);

    memcpy(expected + 8, &id, sizeof id);
    expected[16] = 1; /* the layout's version */
    memcpy(expected + 256, file_read("/proc/sys/kernel/random/boot_id"), 37);
    REQUIRE(fcntl(fd, F_OFD_GETLK, &lock) == 0);
    ck_assert(lock.l_type == F_RDLCK && lock.l_start == (off_t)holder->id * 2 && lock.l_len == 1);

    /* While the table may have newer objects, two bytes keep a daemon of release 0.1 off it. */
    REQUIRE(pread(fd, found, sizeof found, 0) == sizeof found);
    ck_assert(found[18] == 1 && found[sizeof found - 1] == 1);
    found[18] = found[sizeof found - 1] = 0;
    ck_assert_mem_eq(found, expected, sizeof found);

    actor_finish(holder);
    daemon_stop(daemon);
    REQUIRE(pread(fd, found, sizeof found, 0) == sizeof found);
    ck_assert_mem_eq(found, expected, sizeof found);
    close(fd);
}

TEST(a_table_from_before_a_reboot_is_not_trusted)
{
    struct daemon *daemon = fixture_start();
    uint64_t id = table_id(daemon);

    daemon_stop(daemon);
    daemon_launch(daemon);
    ck_assert_uint_eq(table_id(daemon), id);
    daemon_stop(daemon);
    file_patch(state_file("liveness"), LIVENESS_BOOT_ID_OFFSET, "other", 5);
    daemon_launch(daemon);
    ck_assert_uint_ne(table_id(daemon), id);
}
