/* holdfast run while the daemon is away or silent, and when its table is retired. */
#include "tests/cli/run/script.h"

#include "protocol/transport.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Whether the tool has become itself and sleeps, or has ended. */
static bool has_settled(const struct program *run)
{
    return child_has_ended(run->pid) ||
           (strcmp(RUN("cat", scratch_printf("/proc/%d/comm", run->pid))->out, "holdfast\n") == 0 &&
            is_asleep(run->pid));
}

TEST_LOOP(a_run_waits_through_a_restart, 3)
{
    struct daemon *daemon = stage(RUN_NAME);

    daemon_stop(daemon);
    if (_i == 2)
        tree_remove(daemon->dir);
    struct program *run = locked_start(_i == 0 ? "" : "-w 30", "echo ran");
    WAIT_UNTIL(has_settled(run));
    daemon_launch(daemon);
    ck_assert_str_eq(program_finish(run)->out, "ran\n");
}

TEST_LOOP(nonblock_does_not_wait_for_an_absent_daemon, 2)
{
    struct daemon *daemon = stage(RUN_NAME);

    daemon_kill(daemon);
    struct program *run = locked_start(_i == 0 ? "-n" : "-w 0", "true");
    /* One that waited would find this daemon. */
    WAIT_UNTIL(has_settled(run));
    daemon_launch(daemon);
    ck_assert_int_eq(program_finish(run)->status, 66);
}

TEST(the_timeout_ends_the_wait_for_an_absent_daemon)
{
    daemon_kill(stage(RUN_NAME));
    ASSERT_CONTAINS(EXPECT(66, "run", "-w", ".05", "k", "true")->err, "start holdfastd");
}

TEST(nonblock_waits_for_a_daemon_that_is_only_slow)
{
    struct daemon *daemon = stage(RUN_NAME);

    child_stop(daemon->pid);
    struct program *run = locked_start("-n", "true");
    WAIT_UNTIL(has_settled(run));
    child_continue(daemon->pid);
    ck_assert_int_eq(program_finish(run)->status, 0);
}

/* A socket "proxy" in front of the daemon lets a test choose which request goes unanswered. */
static int proxy_listen(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "proxy"};
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    REQUIRE(bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 8) == 0);
    return fd;
}

static int proxy_accept(int listener)
{
    REQUIRE(transport_wait(listener, POLLIN, transport_deadline(WAIT_LIMIT_MS)) == 0);
    return accept4(listener, NULL, NULL, SOCK_CLOEXEC);
}

static void pass_message(int from, int to)
{
    struct message *message = scratch_alloc(sizeof *message);
    int fds[MESSAGE_FDS_MAX];
    size_t count = 0;

    REQUIRE(transport_wait(from, POLLIN, transport_deadline(WAIT_LIMIT_MS)) == 0);
    REQUIRE(transport_receive(from, message, fds, MESSAGE_FDS_MAX) == 0);
    while (count < MESSAGE_FDS_MAX && fds[count] >= 0)
        count++;
    REQUIRE(transport_send(to, &message->head, message->text, fds, count) == 0);
    while (count > 0)
        close(fds[--count]);
}

static void proxy_pass(int listener, const struct daemon *daemon)
{
    int client = proxy_accept(listener), server = transport_socket();

    REQUIRE(transport_connect(server, daemon->socket, transport_deadline(WAIT_LIMIT_MS)) == 0);
    pass_message(client, server);
    pass_message(server, client);
}

TEST(a_run_outlasts_a_daemon_that_goes_between_its_two_requests)
{
    struct daemon *daemon = stage(RUN_NAME);
    int listener = proxy_listen();
    struct program *run = locked_start("--socket proxy -w 30", "echo ran");

    proxy_pass(listener, daemon);
    int second = proxy_accept(listener);
    REQUIRE(unlink("proxy") == 0 && symlink(daemon->socket, "proxy") == 0);
    close(second);
    ck_assert_str_eq(program_finish(run)->out, "ran\n");
}

TEST(the_timeout_ends_the_wait_for_the_second_answer)
{
    struct daemon *daemon = stage(RUN_NAME);
    int listener = proxy_listen();
    struct program *run = locked_start("--socket proxy -w 2", "true");

    proxy_pass(listener, daemon);
    ck_assert_int_eq(program_finish(run)->status, 66);
    ASSERT_CONTAINS(run->err, "before the timeout");
}

static void remove_table(struct daemon *daemon)
{
    daemon->damaged = true;
    REQUIRE(unlink(scratch_printf("%s/table", daemon->dir)) == 0);
}

TEST(a_retired_table_stops_the_command)
{
    struct daemon *daemon = stage(RUN_NAME);
    struct program *run = locked_start("", "trap 'echo term; exit 0' TERM; echo $$; " BUSY);

    await_pid(run);
    remove_table(daemon);
    ck_assert_int_eq(program_finish(run)->status, 71);
    ASSERT_CONTAINS(run->out, "term");
    ASSERT_CONTAINS(run->err, "retired");
    EXPECT(0, "run", "-w", "30", "k", "true");
}

TEST(sessions_says_who_has_to_leave_a_retired_table)
{
    struct daemon *daemon = stage(RUN_NAME);
    struct actor *gone = actor_start("gone"), *worker = actor_start("worker");
    struct program *run = locked_start("--label leader", "sleep 60 & echo $!; wait");
    pid_t step = await_pid(run);

    remove_table(daemon);
    ck_assert_int_eq(program_finish(run)->status, 71);
    child_kill(gone->pid);
    WAIT_UNTIL(length_of(JSON("sessions")) == 2);
    json_object *rows = JSON("sessions");
    ck_assert_uint_eq(number_at(rows, "0/pid"), worker->pid);
    ck_assert_str_eq(text_at(rows, "0/label"), "worker");
    ck_assert_str_eq(text_at(rows, "0/state"), "running");
    ck_assert_str_eq(text_at(rows, "0/retired"), "true");
    ck_assert_str_eq(text_at(rows, "1/label"), "leader");
    ASSERT_CONTAINS(EXPECT(0, "sessions")->out, scratch_printf("kept by %d", step));
    EXPECT(66, "locks");

    /* The next daemon never knew them, but their processes can still be found. */
    daemon_kill(daemon);
    daemon_spawn(daemon);
    WAIT_UNTIL(TOOL("sessions")->status == 0);
    rows = JSON("sessions");
    ck_assert_str_eq(text_at(rows, "0/kept_by"), scratch_printf("[%d]", worker->pid));
    ck_assert_str_eq(text_at(rows, "1/kept_by"), scratch_printf("[%d]", step));

    child_kill(step);
    child_kill(worker->pid);
    EXPECT(0, "run", "-w", "30", "k", "true");
    WAIT_UNTIL(length_of(JSON("sessions")) == 0);
}
