#include "cli/run/child.h"

#include "cli/run/watchdog.h"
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

/* For a command that has just been reaped with that status. */
static struct outcome outcome_of(pid_t child, int status, struct relay *relay, bool lost)
{
    struct outcome outcome = {.lost = lost};

    /* A signal to the group may have ended the command before it was read here. */
    relay_run(relay, child, true);

    outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome.code = WIFSIGNALED(status) ? 128 + outcome.signal : WEXITSTATUS(status);
    outcome.told_to_stop = lost || relay_told_to_stop(relay, clock_now_ns());
    outcome.terminal_signal = relay_terminal_signal(relay, outcome.code);
    /*
     * A shell that is told to stop leaves its foreground step behind. SIGPIPE is the everyday end
     * of a command whose reader has gone.
     */
    outcome.may_have_steps =
        outcome.told_to_stop || (outcome.signal != 0 && outcome.signal != SIGPIPE);
    return outcome;
}

static struct outcome supervise(pid_t child, struct relay *relay, hf_session *session)
{
    bool has_ended = false, lost = false;
    int status = 0;

    while (!has_ended) {
        relay_wait(relay, CHECK_INTERVAL_MS);
        /* This consumes SIGCHLD, so waitpid must follow it, or an exit would be seen late. */
        relay_run(relay, child, false);
        has_ended = waitpid(child, &status, WNOHANG) == child;
        if (lost || hf_check(session) != HF_LOST)
            continue;
        lost = true;
        if (!has_ended)
            kill(child, SIGTERM);
        fail(EXIT_SYSTEM,
             "the lock table was retired while the command ran, so others may have "
             "the lock too%s; see the daemon's log",
             has_ended ? "" : ", and the command has been sent SIGTERM");
    }
    return outcome_of(child, status, relay, lost);
}

/*
 * Reaps the children that have ended, adopted ones too, and returns their number. If the command is
 * among them, its status is stored. The sentinel is the relay's to reap.
 */
static size_t reap(const struct relay *relay, pid_t command, int *status)
{
    for (size_t count = 0;; count++) {
        siginfo_t info = {0};

        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == 0 ||
            info.si_pid == relay->sentinel.pid)
            return count;
        waitpid(info.si_pid, info.si_pid == command ? status : NULL, 0);
    }
}

/*
 * Nobody else would stop the processes that the command has left, so this one stays until they have
 * ended, and passes a request to stop on to them. False if some could not be killed.
 */
static bool outlast_descendants(pid_t child, struct relay *relay, struct watchdog *watchdog)
{
    const struct descendants *descendants = &watchdog->descendants;

    sentinel_stop(&relay->sentinel);
    reap(relay, 0, NULL);
    if (descendants_signal(descendants, 0, 0) == 0)
        return true;
    /* The last of them to end is a child by then. */
    do {
        int64_t stopping_until_ns = relay->stopping_until_ns;

        watchdog_check(watchdog, 0);
        if (watchdog_has_failed(watchdog))
            return false;
        relay_wait(relay, CHECK_INTERVAL_MS);
        relay_run(relay, child, true);
        if (relay->stopping_until_ns != stopping_until_ns)
            descendants_signal(descendants, 0, SIGTERM);
    } while (reap(relay, 0, NULL) == 0 || descendants_signal(descendants, 0, 0) > 0);
    return true;
}

static struct outcome supervise_watched(const struct job *job, pid_t child, struct relay *relay,
                                        struct watchdog *watchdog)
{
    const int running = -1; /* no status of waitpid */
    struct outcome outcome = {.may_have_steps = true};
    int status = running;

    while (status == running && !watchdog_has_failed(watchdog)) {
        watchdog_check(watchdog, relay->sentinel.pid);
        relay_wait(relay, CHECK_INTERVAL_MS);
        relay_run(relay, child, false);
        reap(relay, child, &status);
    }
    if (status != running) {
        /* If this process was stopped, the command may have run on beyond the lapse. */
        if (!watchdog_vouches(watchdog))
            watchdog_check(watchdog, relay->sentinel.pid);
        outcome = outcome_of(child, status, relay, watchdog->has_fired);
        if (watchdog->has_fired || (outcome.may_have_steps && !job->close))
            outcome.may_have_steps = !outlast_descendants(child, relay, watchdog);
    }
    if (!watchdog_vouches(watchdog) && !watchdog->has_fired)
        watchdog_check(watchdog, relay->sentinel.pid);
    outcome.lost = watchdog->has_fired;
    if (outcome.lost)
        watchdog_report(watchdog);
    return outcome;
}

/* The watchdog may be NULL. */
static struct outcome run_relayed(const struct job *job, hf_session *session,
                                  struct watchdog *watchdog)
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
        outcome = watchdog != NULL ? supervise_watched(job, child, &relay, watchdog)
                                   : supervise(child, &relay, session);
    relay_deinit(&relay);
    return outcome;
}

struct outcome child_run(const struct job *job, const struct hold *hold)
{
    struct outcome outcome = {0};
    struct watchdog watchdog;

    if (!job->cluster)
        return run_relayed(job, hold->session, NULL);
    outcome.code = watchdog_init(&watchdog, job, hold->session, hold->margins);
    if (outcome.code != EXIT_OK)
        return outcome;
    outcome = run_relayed(job, hold->session, &watchdog);
    watchdog_deinit(&watchdog);
    return outcome;
}
