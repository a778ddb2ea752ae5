/* Running the user's command so that the wrapper outlives it, whatever signals arrive. */
#ifndef CLI_RUN_CHILD_H
#define CLI_RUN_CHILD_H

#include "cli/run/acquire.h"

/* How the command ended. */
struct outcome {
    int code;            /* its exit status, or 128 + signal */
    int signal;          /* that killed it, or 0 */
    int terminal_signal; /* if the terminal sent that signal, or the one that code stands for */
    bool told_to_stop;   /* shortly before, by TERM, INT, HUP or QUIT */
    bool lost;           /* the lock was lost, or was about to be, which has been reported */
    bool may_have_steps; /* that it was waiting for, and that are still running */
};

/* Becomes the command. If that fails, says why and returns the exit code. */
int child_exec(char **command);

/*
 * Runs the command to its end, passing signals on. It gets SIGTERM if the session loses its locks.
 * With --cluster see watchdog.h, and this also waits for steps that the command has left behind.
 * If it cannot be started, this says why and gives the exit code for that.
 */
struct outcome child_run(const struct job *job, const struct hold *hold);

#endif
