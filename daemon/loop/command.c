#include "daemon/loop/command.h"

#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "daemon/base/thread.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALED = 128,
};

sigset_t command_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t signals;

    sigemptyset(&signals);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&signals, numbers[i]);
    return signals;
}

static size_t count_strings(char *const *strings)
{
    size_t count = 0;

    while (strings[count] != NULL)
        count++;
    return count;
}

/*
 * Copies the environment for the command, and removes the service manager's variables from the
 * daemon's own: readiness and the watchdog are the command's to report. NULL without memory.
 */
static char **split_environment(void)
{
    const char *watched = getenv("WATCHDOG_PID");
    char **copy;

    if (watched != NULL && strtol(watched, NULL, 10) == getpid())
        unsetenv("WATCHDOG_PID");
    copy = calloc(count_strings(environ) + 1, sizeof *copy);
    if (copy != NULL)
        memcpy(copy, environ, count_strings(environ) * sizeof *copy);
    unsetenv("NOTIFY_SOCKET");
    unsetenv("WATCHDOG_USEC");
    return copy;
}

bool command_init(struct command *command, char **words, const struct inherited_state *inherited,
                  struct problem *problem)
{
    sigset_t signals = command_signals();
    int error = -ENOMEM;

    *command = (struct command){.words = words,
                                .environment = split_environment(),
                                .inherited = inherited,
                                .status = EXIT_FAILURE};
    if (command->environment != NULL)
        error = relay_init(&command->relay, &signals, words + count_strings(words));
    if (error == 0)
        return true;
    free(command->environment);
    return problem_set(problem, "cannot prepare to run %s: %s", SHOWN(words[0]), strerror(-error));
}

static _Noreturn void execute(const struct command *command)
{
    int error;

    relay_enter_child(&command->relay);
    setrlimit(RLIMIT_NOFILE, &command->inherited->descriptor_limit);
    sigprocmask(SIG_SETMASK, &command->inherited->signal_mask, NULL);
    execvpe(command->words[0], command->words, command->environment);
    error = errno;
    /* Not through the log, whose mutex another thread may have had at the fork. */
    dprintf(STDERR_FILENO, "holdfastd: cannot run %s: %s\n", SHOWN(command->words[0]),
            strerror(error));
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/*
 * Returns the command's pid, or -1 with errno. It waits for the exec, because until then the child
 * uses the relay.
 */
static pid_t spawn(const struct command *command)
{
    int ends[2];
    pid_t pid;
    char none;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    pid = fork();
    if (pid == 0)
        execute(command);
    descriptor_close(&ends[1]);
    while (pid > 0 && read(ends[0], &none, 1) < 0 && errno == EINTR)
        continue;
    descriptor_close(&ends[0]);
    return pid;
}

/* Reaps the children that have ended, for PID 1 orphans too. True if pid is among them. */
static bool reap(struct command *command, pid_t pid)
{
    siginfo_t child;
    bool ended = false;

    while (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid != 0) {
        if (child.si_pid == command->relay.sentinel.pid)
            sentinel_stop(&command->relay.sentinel);
        else
            waitpid(child.si_pid, NULL, 0);
        if (child.si_pid == pid) {
            command->status = child.si_status + (child.si_code == CLD_EXITED ? 0 : EXIT_SIGNALED);
            ended = true;
        }
    }
    return ended;
}

static void supervise(void *arg)
{
    struct command *command = arg;
    pid_t pid = spawn(command);

    if (pid < 0)
        log_message(LOG_ERR, "cannot start %s: %s", SHOWN(command->words[0]), strerror(errno));
    /* relay_run takes any SIGCHLD, so both conditions are tested between it and the next sleep. */
    while (pid > 0 && !command->abandoned && !reap(command, pid)) {
        relay_wait(&command->relay, -1);
        relay_run(&command->relay, pid, false);
    }
    /* A signal to the group may have ended the command before it was read here. */
    relay_run(&command->relay, pid, true);
    command->ended(command->arg);
}

bool command_start(struct command *command, void (*ended)(void *arg), void *arg,
                   struct problem *problem)
{
    int error;

    command->ended = ended;
    command->arg = arg;
    error = thread_start(&command->thread, "hf-command", supervise, command);
    command->has_thread = error == 0;
    return error == 0 ||
           problem_set(problem, "cannot start %s: %s", SHOWN(command->words[0]), strerror(-error));
}

int command_finish(struct command *command)
{
    if (command->has_thread) {
        command->abandoned = true;
        kill(getpid(), SIGCHLD); /* wakes the thread */
        pthread_join(command->thread, NULL);
        command->has_thread = false;
    }
    return command->status;
}

void command_deinit(struct command *command)
{
    int number = relay_terminal_signal(&command->relay, command->status);

    relay_deinit(&command->relay);
    free(command->environment);
    if (number != 0) {
        log_deinit();
        relay_die_of(number);
    }
}
