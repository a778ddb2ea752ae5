/* One daemon to a directory, whoever else has a flock on it. */
#include "tests/daemon/fixture.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A descriptor of the daemon's runtime directory with that flock, or -1 if it cannot be had. */
static int lock_directory(const struct daemon *daemon, int operation)
{
    int fd;

    mkdir(daemon->dir, 0755);
    fd = open(daemon->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    REQUIRE(fd >= 0 && fchmod(fd, 0755) == 0);
    if (flock(fd, operation | LOCK_NB) == 0)
        return fd;
    close(fd);
    return -1;
}

/* Whether version 0.1 would be refused: it needs the exclusive flock. */
static bool keeps_old_daemon_out(const struct daemon *daemon)
{
    int fd = lock_directory(daemon, LOCK_EX);

    if (fd >= 0)
        close(fd);
    return fd < 0;
}

static void assert_second_is_refused(const struct daemon *daemon)
{
    struct program *second =
        RUN("holdfastd", "--runtime-dir", daemon->dir, "--state-dir", scratch_path("other"));

    ck_assert_int_eq(second->status, EXIT_FAILURE);
    ASSERT_CONTAINS(second->err, "another holdfastd is already running");
}

TEST_LOOP(a_strangers_flock_keeps_no_daemon_out_and_lets_no_second_one_in, 2)
{
    struct daemon *daemon = fixture_new();
    int stranger = lock_directory(daemon, _i == 0 ? LOCK_SH : LOCK_EX);

    REQUIRE(stranger >= 0);
    daemon_launch(daemon);
    ASSERT_CONTAINS(daemon_log(daemon), "a process that is no holdfastd has a flock");
    /* Without the socket to go by, only the lock file shows that a daemon is there. */
    child_stop(daemon->pid);
    REQUIRE(unlink(daemon->socket) == 0);
    assert_second_is_refused(daemon);
    child_continue(daemon->pid);
    WAIT_UNTIL(daemon_answers(daemon->socket));
    REQUIRE(flock(stranger, LOCK_UN) == 0);
    WAIT_UNTIL(keeps_old_daemon_out(daemon));
    ASSERT_OK(try_connect());
}

TEST(a_removed_lock_file_is_made_again)
{
    struct daemon *daemon = fixture_start();

    ck_assert(keeps_old_daemon_out(daemon));
    REQUIRE(unlink(runtime_file(daemon, "daemon.lock")) == 0);
    REQUIRE(unlink(daemon->socket) == 0);
    WAIT_UNTIL(access(runtime_file(daemon, "daemon.lock"), F_OK) == 0);
    WAIT_UNTIL(daemon_answers(daemon->socket));
}

/* The test stands in for version 0.1, which has the flock and no lock file. */
TEST_LOOP(an_old_daemon_is_known_by_its_socket_or_by_its_name, 2)
{
    struct daemon *daemon = fixture_new();

    REQUIRE(lock_directory(daemon, LOCK_EX) >= 0);
    if (_i == 0)
        bind_to(daemon->socket, SOCK_SEQPACKET);
    else if (strstr(file_read("/proc/locks"), scratch_printf(" WRITE %d ", getpid())) != NULL)
        REQUIRE(prctl(PR_SET_NAME, "holdfastd") == 0);
    else
        test_skip("/proc/locks does not show the test's flock");
    assert_second_is_refused(daemon);
    ck_assert_int_ne(access(runtime_file(daemon, "daemon.lock"), F_OK), 0);
}
