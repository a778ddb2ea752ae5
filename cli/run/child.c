#include "cli/run/child.h"

#include "common/clock.h"
#include "process/relay.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Nothing wakes a holder when its table is retired, and the command must hear within 1 s. */
    CHECK_INTERVAL_MS = 250,
};

static int fail_exec(char **command, int error)
{
    return fail(error == ENOMEM ? EXIT_SYSTEM : EXIT_CANNOT_EXECUTE, "cannot execute %s: %s",
                quoted(command[0]), strerror(error));
}

int child_exec(char **command)
{
    execvp(command[0], command);
    return fail_exec(command, errno);
}

/*
 * Returns an exit code. vfork saves what the sentinel's fork costs. posix_spawnp would too, but it
 * runs no code of ours in the child, and no script that lacks a #! line.
 */
static int start(char **command, const struct relay *relay, pid_t *child)
{
    static volatile int exec_error;

    /* NOLINTBEGIN(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork) */
    pid_t pid = vfork();

    if (pid == 0) {
        relay_enter_child(relay);
        execvp(command[0], command);
        exec_error = errno;
        _exit(EXIT_CANNOT_EXECUTE);
    }
    /* NOLINTEND(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork) */
    if (pid < 0)
        return fail(EXIT_SYSTEM, "cannot start the command: %s", strerror(errno));
    *child = pid;
    if (exec_error == 0)
        return EXIT_OK;
    waitpid(pid, NULL, 0);
    return fail_exec(command, exec_error);
}

static struct outcome supervise(pid_t child, struct relay *relay, hf_session *session)
{
    struct outcome outcome = {0};
    bool has_ended = false;
    int status = 0;

    while (!has_ended) {
        relay_wait(relay, CHECK_INTERVAL_MS);
        /* This consumes SIGCHLD, so waitpid must follow it, or an exit would be seen late. */
        relay_run(relay, child, false);
        has_ended = waitpid(child, &status, WNOHANG) == child;
        if (outcome.lost || hf_check(session) != HF_LOST)
            continue;
        outcome.lost = true;
        if (!has_ended)
            kill(child, SIGTERM);
        fail(EXIT_SYSTEM,
             "the lock table was retired while the command ran, so others may have "
             "the lock too%s; see the daemon's log",
             has_ended ? "" : ", and the command has been sent SIGTERM");
    }
    /* A signal to the group may have ended the command before it was read here. */
    relay_run(relay, child, true);

    outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome.code = WIFSIGNALED(status) ? 128 + outcome.signal : WEXITSTATUS(status);
    outcome.told_to_stop = outcome.lost || relay_told_to_stop(relay, clock_now_ns());
    outcome.terminal_signal = relay_terminal_signal(relay, outcome.code);
    return outcome;
}

struct outcome child_run(const struct job *job, hf_session *session)
{
    struct outcome outcome = {0};
    struct relay relay;
    sigset_t signals;
    pid_t child = 0;
    int error;

    sigfillset(&signals);
    error = relay_init(&relay, &signals, job->arguments_end);
    if (error < 0) {
        outcome.code = fail(EXIT_SYSTEM, "cannot watch for signals: %s", strerror(-error));
        return outcome;
    }
    outcome.code = start(job->command, &relay, &child);
    if (outcome.code == EXIT_OK)
        outcome = supervise(child, &relay, session);
    relay_deinit(&relay);
    return outcome;
}
