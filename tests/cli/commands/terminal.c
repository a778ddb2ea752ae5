/* What needs a terminal: holdfast top, and the keys that signal holdfast run. */
#include "tests/cli/tool.h"

#include "tests/support/keeper.h"

#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    TRANSCRIPT_SIZE = 1 << 20
};

struct terminal {
    int fd;
    pid_t pid;
    char *transcript;
    size_t size;
};

/* Runs a program as the leader of a session on a new terminal. */
static struct terminal terminal_start(const char *const *argv, struct winsize size)
{
    struct terminal terminal = {
        .fd = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK),
        .transcript = scratch_alloc(TRANSCRIPT_SIZE),
    };

    if (terminal.fd < 0 || unlockpt(terminal.fd) < 0)
        test_skip("there are no pseudo-terminals");
    REQUIRE(ioctl(terminal.fd, TIOCSWINSZ, &size) == 0);
    terminal.pid = child_fork();
    if (terminal.pid > 0)
        return terminal;
    REQUIRE(setsid() > 0);
    int own = open(ptsname(terminal.fd), O_RDWR | O_CLOEXEC);
    for (int fd = 0; fd < 3; fd++)
        REQUIRE(own > 2 && dup2(own, fd) == fd);
    REQUIRE(setenv("TERM", "vt100", 1) == 0 && unsetenv("LINES") == 0 && unsetenv("COLUMNS") == 0);
    (void)signal(SIGHUP, SIG_DFL);
    execvp(argv[0], (char *const *)argv);
    _exit(127);
}

static bool has_shown(struct terminal *terminal, const char *part)
{
    ssize_t got = read(terminal->fd, terminal->transcript + terminal->size,
                       TRANSCRIPT_SIZE - 1 - terminal->size);

    for (ssize_t i = 0; i < got; i++, terminal->size++) {
        if (terminal->transcript[terminal->size] == '\0')
            terminal->transcript[terminal->size] = ' '; /* padding */
    }
    return strstr(terminal->transcript, part) != NULL;
}

static void type(const struct terminal *terminal, char key)
{
    REQUIRE(write(terminal->fd, &key, 1) == 1);
}

TEST(top_shows_parents_and_permits)
{
    DAEMON_START();
    hf_session *parent = session_open("parent"), *child = child_session(parent, "kid", HF_DETACHED);

    ASSERT_OK(hf_sem_acquire(parent, hf_name("gpu"), 1, 1, NULL, 0, 0));
    ASSERT_STATUS(hf_sem_acquire(child, hf_name("gpu"), 1, 1, NULL, HF_ASYNC, HF_FOREVER),
                  HF_PENDING);
    struct terminal top = terminal_start(ARGS("holdfast", "top"), (struct winsize){40, 160, 0, 0});
    const char *label = scratch_printf("[from %s] kid", decimal(hf_session_id(parent)));

    WAIT_UNTIL(has_shown(&top, label) && has_shown(&top, "1 of 1 permits") &&
               has_shown(&top, "semaphore \"gpu\"") && has_shown(&top, "HELD"));
    type(&top, 'q');
    ck_assert_int_eq(child_wait(top.pid), 0);
}

TEST(top_shows_the_cluster_and_the_host_that_is_waited_for)
{
    DAEMON_START();
    fake_keeper_serve(fake_keeper_join(TEST_TIMEOUT_S * 1000));
    actor_request(actor_start("standby"), hf_cluster_name("remote"), HF_SHARE, 0, HF_FOREVER);
    WAIT_UNTIL(strstr(EXPECT(0, "locks")->out, "there") != NULL);
    struct terminal top = terminal_start(ARGS("holdfast", "top"), (struct winsize){40, 160, 0, 0});

    WAIT_UNTIL(has_shown(&top, "cluster ready") && has_shown(&top, "cluster \"remote\" at there"));
    type(&top, 'q');
    ck_assert_int_eq(child_wait(top.pid), 0);
}

TEST_LOOP(top_shows_the_contention_at_any_size, 3)
{
    static const struct winsize sizes[] = {{40, 160, 0, 0}, {20, 40, 0, 0}, {2, 3, 0, 0}};
    hf_key key = hf_name("hot\033]0;x\a");

    DAEMON_START();
    ASSERT_OK(hf_lock(session_open("culprit"), key, HF_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(hf_lock(session_open("victim"), key, HF_SHARE, HF_ASYNC, HF_FOREVER), HF_PENDING);
    struct terminal top = terminal_start(ARGS("holdfast", "top"), sizes[_i]);
    if (_i == 2)
        WAIT_UNTIL(has_shown(&top, "ho~"));
    else
        WAIT_UNTIL(has_shown(&top, "culprit") && has_shown(&top, "\"hot\\x1b]0;x\\x07\""));
    if (_i == 0)
        WAIT_UNTIL(has_shown(&top, "victim"));
    REQUIRE(!has_shown(&top, "\033]0;"));
    type(&top, 'q');
    ck_assert_int_eq(child_wait(top.pid), 0);
}

TEST_LOOP(top_shows_a_key_in_a_low_window_and_in_any_locale, 2)
{
    hf_key key = hf_name("caf\xc3\xa9");

    if (_i == 1 && setlocale(LC_CTYPE, "C.UTF-8") == NULL)
        test_skip("there is no locale C.UTF-8");
    DAEMON_START();
    ASSERT_OK(hf_lock(session_open("culprit"), key, HF_EXCLUSIVE, 0, 0));
    ASSERT_STATUS(hf_lock(session_open("victim"), key, HF_SHARE, HF_ASYNC, HF_FOREVER), HF_PENDING);
    REQUIRE(setenv("LC_ALL", _i == 0 ? "C" : "C.UTF-8", 1) == 0);
    struct terminal top = terminal_start(ARGS("holdfast", "top"), (struct winsize){5, 40, 0, 0});
    WAIT_UNTIL(has_shown(&top, "culprit") &&
               has_shown(&top, _i == 0 ? "\"caf\\xc3\\xa9\"" : "\"caf\xc3\xa9\""));
    type(&top, 'q');
    ck_assert_int_eq(child_wait(top.pid), 0);
}

TEST(help_is_a_command_too)
{
    ck_assert_str_eq(EXPECT(0, "help")->out, EXPECT(0, "--help")->out);
    ck_assert_str_eq(EXPECT(0, "help", "run", "k", "false")->out, EXPECT(0, "run", "--help")->out);
    ASSERT_CONTAINS(EXPECT(64, "help", "bogus")->err, "there is no command \"bogus\"");
}

TEST(top_waits_for_a_daemon_that_went_away)
{
    struct daemon *daemon = DAEMON_START();
    struct terminal top = terminal_start(ARGS("holdfast", "top", "--interval=100ms"),
                                         (struct winsize){24, 200, 0, 0});

    WAIT_UNTIL(has_shown(&top, "WAITERS"));
    daemon_kill(daemon);
    WAIT_UNTIL(has_shown(&top, "Start holdfastd"));
    memset(top.transcript, 0, top.size);
    top.size = 0;
    daemon_launch(daemon);
    WAIT_UNTIL(has_shown(&top, "WAITERS"));
    close(top.fd);
    REQUIRE(child_wait(top.pid) % 128 <= SIGHUP);
}

TEST(the_command_gets_an_interrupt_once_and_a_hang_up_too)
{
    static const char script[] =
        "trap 'n=$((n+1)); echo interrupted' INT; trap 'exit $((40+n))' HUP; "
        "trap 'echo synced' USR1; n=0; echo ready; "
        "while [ $((i += 1)) -lt 3000 ]; do sleep .01; done";

    DAEMON_START();
    struct terminal run = terminal_start(ARGS("holdfast", "run", "k", "sh", "-c", script),
                                         (struct winsize){24, 80, 0, 0});
    WAIT_UNTIL(has_shown(&run, "ready"));
    /* Stopped, the wrapper could only pass the interrupt on after the command has handled it. */
    child_stop(run.pid);
    type(&run, '\003');
    WAIT_UNTIL(has_shown(&run, "interrupted"));
    REQUIRE(kill(run.pid, SIGUSR1) == 0);
    child_continue(run.pid);
    WAIT_UNTIL(has_shown(&run, "synced"));
    close(run.fd);
    ck_assert_int_eq(child_wait(run.pid), 41);
}
