/* The service manager's protocols, with the test in its place. */
#include "daemon/base/journal.h"
#include "tests/daemon/fixture.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static void activate(struct daemon *daemon, int listener)
{
    file_write(daemon->log_path, "");
    setenv("HOLDFAST_SOCKET", daemon->socket, 1);
    daemon->pid = child_fork();
    if (daemon->pid == 0) {
        dup2(open(daemon->log_path, O_WRONLY | O_APPEND | O_CLOEXEC), STDERR_FILENO);
        REQUIRE(dup2(listener, 3) == 3 && fcntl(3, F_SETFD, 0) == 0);
        setenv("LISTEN_FDS", "1", 1);
        setenv("LISTEN_PID", scratch_printf("%d", getpid()), 1);
        execvp(daemon->argv[0], (char *const *)daemon->argv);
        _exit(EXIT_FAILURE);
    }
    child_disown(daemon->pid);
}

TEST(an_inherited_socket_is_served_and_left_in_place)
{
    struct daemon *daemon = fixture_new();
    int listener, early;

    REQUIRE(mkdir(daemon->dir, 0700) == 0);
    listener = bind_to(daemon->socket, SOCK_SEQPACKET);
    for (int start = 0; start < 2; start++) {
        early = raw_connect(daemon);
        raw_send(early, raw_hello(), "early");
        activate(daemon, listener);
        ck_assert_uint_eq(raw_result(early)->head.status, MESSAGE_OK);
        ASSERT_OK(try_connect());
        daemon_stop(daemon);
    }
}

TEST(an_inherited_socket_is_not_taken_for_another_daemons)
{
    struct daemon *daemon = fixture_new();

    REQUIRE(mkdir(daemon->dir, 0755) == 0 && chmod(daemon->dir, 0755) == 0);
    REQUIRE(flock(open(daemon->dir, O_RDONLY | O_CLOEXEC), LOCK_EX) == 0);
    activate(daemon, bind_to(daemon->socket, SOCK_SEQPACKET));
    WAIT_UNTIL(daemon_answers(daemon->socket));
}

TEST(an_inherited_socket_of_another_type_is_refused)
{
    struct daemon *daemon = fixture_new();

    activate(daemon, bind_to(scratch_path("stream"), SOCK_STREAM));
    ck_assert_int_eq(daemon_wait(daemon), EXIT_FAILURE);
    ASSERT_CONTAINS(daemon_log(daemon), "ListenSequentialPacket=");
}

/* Skips datagrams until one begins with start, and returns that. */
static const char *await_notice(int fd, const char *start)
{
    int64_t deadline_ns = transport_deadline(WAIT_LIMIT_MS);
    char text[2048] = "";

    while (strncmp(text, start, strlen(start)) != 0) {
        if (transport_deadline(0) > deadline_ns || transport_wait(fd, POLLIN, deadline_ns) < 0)
            FAIL("no notice began with %s", start);
        memset(text, 0, sizeof text);
        REQUIRE(recv(fd, text, sizeof text - 1, 0) > 0);
    }
    return scratch_printf("%s", text);
}

TEST(the_service_manager_hears_of_each_change)
{
    int fd = bind_to(scratch_path("notify"), SOCK_DGRAM);
    struct daemon *daemon = fixture_new();

    setenv("NOTIFY_SOCKET", scratch_path("notify"), 1);
    setenv("WATCHDOG_USEC", "100000", 1);
    file_write(scratch_path("conf"), "");
    daemon_add_args(daemon, ARGS("--config", scratch_path("conf")));
    daemon_spawn(daemon);
    await_notice(fd, "STATUS=Serving");
    await_notice(fd, "READY=1");
    REQUIRE(access(daemon->socket, F_OK) == 0);
    await_notice(fd, "WATCHDOG=1");
    await_notice(fd, "WATCHDOG=1");
    for (int bad = 0; bad < 2; bad++) {
        file_write(scratch_path("conf"), bad ? "nonsense" : "fast_path = off");
        REQUIRE(kill(daemon->pid, SIGHUP) == 0);
        await_notice(fd, "RELOADING=1\nMONOTONIC_USEC=");
        await_notice(fd, "READY=1");
    }
    REQUIRE(unlink(runtime_file(daemon, "table")) == 0);
    await_notice(fd, "STATUS=the table was retired");
    await_notice(fd, "STATUS=Serving");
    REQUIRE(kill(daemon->pid, SIGTERM) == 0);
    await_notice(fd, "STOPPING=1");
    ck_assert_int_eq(daemon_wait(daemon), 0);
}

/* A daemon that takes its log file for the journal's stream, with an empty /run of its own. */
static struct daemon *new_under_journal(void)
{
    struct daemon *daemon;
    struct stat log;

    enter_mount_namespace();
    if (strncmp(scratch_dir(), "/run/", 5) == 0 || mount("tmpfs", "/run", "tmpfs", 0, "") < 0)
        test_skip("cannot hide /run");
    REQUIRE(mkdir("/run/systemd", 0755) == 0 && mkdir("/run/systemd/journal", 0755) == 0);
    daemon = fixture_new();
    file_write(daemon->log_path, "");
    REQUIRE(stat(daemon->log_path, &log) == 0);
    setenv("JOURNAL_STREAM",
           scratch_printf("%ju:%ju", (uintmax_t)log.st_dev, (uintmax_t)log.st_ino), 1);
    return daemon;
}

#define JOURNAL_SOCKET "/run/systemd/journal/socket"

TEST(the_journal_gets_fields_and_the_last_words)
{
    struct daemon *daemon = new_under_journal();
    int journal = bind_to(JOURNAL_SOCKET, SOCK_DGRAM);
    struct actor *waiter;
    const char *entry;

    daemon_add_args(daemon, ARGS("--set", "log_lock_waits=1ms"));
    daemon_launch(daemon);
    start_holder(7);
    waiter = actor_start("two\nlines");
    actor_queue(waiter, hf_id(7), HF_SHARE);
    entry = await_notice(journal, "MESSAGE=session");
    ASSERT_CONTAINS(entry, "\nHOLDFAST_EVENT=long-wait\n");
    ASSERT_CONTAINS(entry, scratch_printf("\nHOLDFAST_PID=%d\n", waiter->pid));
    ASSERT_CONTAINS(entry, "\nHOLDFAST_LABEL=two\\x0alines\n");
    ASSERT_CONTAINS(entry, "\nHOLDFAST_MODE=share\n");
    daemon_stop(daemon);
    await_notice(journal, "MESSAGE=stopping");
    ck_assert_str_eq(daemon_log(daemon), "");
}

/* From a new socket each time, so that it is the receiver's queue that ends up full. */
static void fill_journal_socket(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = JOURNAL_SOCKET};
    ssize_t sent;

    do {
        int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

        sent = sendto(fd, "x", 1, 0, (struct sockaddr *)&address, sizeof address);
        close(fd);
    } while (sent > 0);
}

TEST(a_journal_that_does_not_read_holds_up_nothing)
{
    struct daemon *daemon = new_under_journal();
    int journal = bind_to(JOURNAL_SOCKET, SOCK_DGRAM);
    int notify = bind_to(scratch_path("notify"), SOCK_DGRAM);
    struct actor *holder, *waiter;

    setenv("NOTIFY_SOCKET", scratch_path("notify"), 1);
    daemon_launch(daemon);
    await_notice(notify, "READY=1");
    holder = start_holder(1);
    waiter = actor_start("waiter");
    actor_queue(waiter, hf_id(1), HF_EXCLUSIVE);
    fill_journal_socket();
    /* Each is logged, by the thread that also cleans up after the dead. */
    for (int i = 0; i < 4 * JOURNAL_BACKLOG_MAX; i++) {
        REQUIRE(kill(daemon->pid, SIGHUP) == 0);
        await_notice(notify, "READY=1");
    }
    child_kill(holder->pid);
    ASSERT_OK(actor_result(waiter));
    while (!strstr(await_notice(journal, "MESSAGE="), " messages were lost"))
        continue;
}

TEST_LOOP(without_a_working_journal_the_log_goes_to_standard_error, 2)
{
    struct daemon *daemon = new_under_journal();

    if (_i == 1)
        close(bind_to(JOURNAL_SOCKET, SOCK_DGRAM));
    daemon_launch(daemon);
    daemon_await_log(daemon, "holdfastd: made table");
}
