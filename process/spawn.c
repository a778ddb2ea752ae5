#include "process/spawn.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    EXIT_NOT_RUN = 127
};

void spawn_follow_parent(pid_t parent, int death_signal)
{
    /* The parent may have died before the prctl. From inside a new PID namespace it has no pid. */
    if (prctl(PR_SET_PDEATHSIG, death_signal) < 0 || (getppid() != parent && getppid() != 0))
        _exit(EXIT_FAILURE);
}

pid_t spawn_fork(int death_signal)
{
    static const int ending_signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGALRM, SIGTERM};
    pid_t parent = getpid();
    pid_t child = fork();
    sigset_t none;

    if (child != 0)
        return child;
    for (size_t i = 0; i < sizeof ending_signals / sizeof *ending_signals; i++) {
        struct sigaction action;

        if (sigaction(ending_signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            signal(ending_signals[i], SIG_DFL);
    }
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    spawn_follow_parent(parent, death_signal);
    return 0;
}

void spawn_exec(const char *const *argv, int output_fd)
{
    setpgid(0, 0);
    if (dup2(output_fd, STDOUT_FILENO) >= 0 && dup2(output_fd, STDERR_FILENO) >= 0)
        execvp(argv[0], (char *const *)argv);
    dprintf(output_fd, "cannot run %s: %s; is it installed and in PATH?\n", argv[0],
            strerror(errno));
    _exit(EXIT_NOT_RUN);
}
