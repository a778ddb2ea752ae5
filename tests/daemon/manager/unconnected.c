/* Many sessions without a connection: kept ones, and those that outlived a restart. */
#include "shm/core/layout.h"
#include "tests/daemon/fixture.h"
#include "tests/sweep/tracee.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CROWD = 1000, /* so many that polling could not find an end before the next connect */
    FEW_DESCRIPTORS = 64,
    CONNECTS = 15,
    VICTIMS = 8,
};

static struct daemon *start_daemon(void)
{
    struct daemon *daemon = daemon_new();

    daemon_add_args(daemon, ARGS("--state-dir", scratch_path("state"), "--set", "max_locks=4096"));
    daemon_launch(daemon);
    return daemon;
}

/* With too few descriptors for pidfds. */
static void restart(struct daemon *daemon)
{
    const char *const *shell =
        ARGS("sh", "-c", scratch_printf("ulimit -n %d; exec \"$@\"", FEW_DESCRIPTORS), "sh");

    daemon_kill(daemon);
    REQUIRE(daemon->argc + 4 <= DAEMON_ARGS_MAX);
    memmove(daemon->argv + 4, daemon->argv, (daemon->argc + 1) * sizeof *daemon->argv);
    memcpy(daemon->argv, shell, 4 * sizeof *shell);
    daemon->argc += 4;
    daemon_launch(daemon);
}

/* Leaves sessions in a process that goes on running, or that has exchanged them for descriptors. */
static pid_t start_sessions(uint64_t first_id, uint64_t count, bool are_kept)
{
    int ready[2];
    pid_t pid;
    char byte;

    REQUIRE(pipe2(ready, O_CLOEXEC) == 0);
    pid = child_fork();
    if (pid == 0) {
        struct rlimit limit;

        REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0);
        limit.rlim_cur = limit.rlim_max;
        REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
        for (uint64_t id = first_id; id < first_id + count; id++) {
            hf_session *s;
            int fd;

            ASSERT_OK(hf_connect(NULL, "crowd", &s));
            ASSERT_OK(hf_lock(s, hf_id(id), HF_EXCLUSIVE, 0, 0));
            if (are_kept)
                REQUIRE(hf_keep_fd(s, &fd) == HF_OK && fcntl(fd, F_SETFD, 0) == 0);
        }
        if (are_kept)
            execlp("sleep", "sleep", "120", (char *)NULL);
        close(ready[1]);
        sleep(TEST_TIMEOUT_S);
        _exit(0);
    }
    close(ready[1]);
    REQUIRE(read(ready[0], &byte, 1) == 0 && !child_has_ended(pid));
    close(ready[0]);
    return pid;
}

/* How many of the connects cost the daemon only a few calls of fcntl. One locks a byte. */
static unsigned count_cheap_connects(const struct daemon *daemon)
{
    _Atomic unsigned *round = scratch_shared(sizeof *round);
    struct tracee manager = tracee_seize(daemon->pid, "manager");
    unsigned counts[CONNECTS + 1] = {0};
    unsigned cheap = 0;
    pid_t pid = child_fork();

    if (pid == 0) {
        /* The last makes sure that the daemon makes a system call after the count has ended. */
        for (; *round < CONNECTS; ++*round)
            ASSERT_OK(try_connect());
        ASSERT_OK(try_connect());
        _exit(0);
    }
    while (*round < CONNECTS)
        if (tracee_next_syscall(&manager) == SYS_fcntl)
            counts[*round]++;
    REQUIRE(ptrace(PTRACE_DETACH, manager.thread, 0L, 0L) == 0);
    ck_assert_int_eq(child_wait(pid), 0);
    for (size_t i = 0; i < CONNECTS; i++)
        cheap += counts[i] >= 1 && counts[i] <= 4;
    return cheap;
}

/* Kept sessions, adopted ones, and both. */
TEST_LOOP(a_connect_asks_nothing_about_a_quiet_crowd, 3)
{
    struct daemon *daemon;

    tracing_require();
    daemon = start_daemon();
    start_sessions(0, CROWD, _i != 1);
    if (_i != 0)
        restart(daemon);
    /* The others may have coincided with the polling that is done once a second. */
    ck_assert_uint_gt(count_cheap_connects(daemon), CONNECTS / 2);
}

/* A newcomer gets the lowest free slot. Unlike a try-lock, this never waits for the reaper. */
static uint64_t newcomer_slot(const struct daemon *daemon)
{
    int socket = raw_connect(daemon);
    uint64_t slot;

    raw_send(socket, raw_hello(), "newcomer");
    slot = raw_result(socket)->head.value;
    close(socket);
    return slot;
}

TEST_LOOP(an_end_in_a_crowd_is_cleaned_up_before_the_next_connect, 3)
{
    struct daemon *daemon = start_daemon();
    pid_t victims[VICTIMS];

    start_sessions(VICTIMS, CROWD, _i != 1);
    for (uint64_t id = 0; id < VICTIMS; id++)
        victims[id] = start_sessions(id, 1, _i != 1);
    if (_i != 0)
        restart(daemon);
    for (uint64_t id = VICTIMS; id-- > 0;) {
        ck_assert(!newcomer_can_lock(hf_id(id)));
        child_kill(victims[id]);
        ck_assert_uint_eq(newcomer_slot(daemon), FIRST_CLIENT_SLOT + CROWD + id);
        ck_assert(newcomer_can_lock(hf_id(id)));
    }
}

/* So it is too for the sessions that a daemon of release 0.1 admitted. */
TEST_LOOP(an_end_is_noticed_without_a_link, 4)
{
    bool is_kept = _i & 1, is_in_crowd = _i & 2;
    struct daemon *daemon = start_daemon();
    hf_session *s;
    pid_t victim;

    tree_remove(state_file("liveness-links"));
    file_write(scratch_path("file"), "");
    /* The daemon may have put the directory back. */
    while (rename(scratch_path("file"), state_file("liveness-links")) < 0)
        tree_remove(state_file("liveness-links"));
    start_sessions(1, is_in_crowd ? CROWD : 1, is_kept);
    victim = start_sessions(0, 1, is_kept);
    restart(daemon);
    s = session_open("waiter");
    ck_assert(!session_can_lock(s, hf_id(0), HF_EXCLUSIVE));
    child_kill(victim);
    if (!is_in_crowd)
        ck_assert(newcomer_can_lock(hf_id(0)));
    ASSERT_OK(hf_lock(s, hf_id(0), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
}

/* The daemon watches a new directory, in which the session's link is not. */
TEST(polling_finds_an_end_that_gives_no_hint)
{
    struct daemon *daemon = start_daemon();
    hf_session *s = session_open("waiter");
    pid_t victim = start_sessions(0, 1, true);

    REQUIRE(rename(state_file("liveness-links"), scratch_path("elsewhere")) == 0);
    restart(daemon);
    ck_assert(!session_can_lock(s, hf_id(0), HF_EXCLUSIVE));
    child_kill(victim);
    ASSERT_OK(hf_lock(s, hf_id(0), HF_EXCLUSIVE, 0, WAIT_LIMIT_MS));
}
