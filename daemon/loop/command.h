/* The command of --private. A thread runs it, passes signals on to it, and reaps every child. */
#ifndef DAEMON_LOOP_COMMAND_H
#define DAEMON_LOOP_COMMAND_H

#include "daemon/base/problem.h"
#include "process/relay.h"

#include <pthread.h>
#include <sys/resource.h>

/* What the daemon changes in itself, and a command must inherit as it was. */
struct inherited_state {
    sigset_t signal_mask;
    struct rlimit descriptor_limit;
};

struct command {
    char **words; /* the end of main's argv */
    char **environment;
    const struct inherited_state *inherited;
    struct relay relay;
    pthread_t thread;
    bool has_thread;
    _Atomic bool abandoned;
    void (*ended)(void *arg);
    void *arg;
    int status; /* as a shell would give it; the thread's until command_finish */
};

/* The signals that are passed on, and SIGCHLD. */
sigset_t command_signals(void);

/*
 * Call it before any thread. It takes the environment as it is now for the command, and removes the
 * service manager's part from the daemon's own.
 */
bool command_init(struct command *command, char **words, const struct inherited_state *inherited,
                  struct problem *problem);

/* ended is called on another thread once the command has ended, or has proved impossible to run. */
bool command_start(struct command *command, void (*ended)(void *arg), void *arg,
                   struct problem *problem);

/* Stops watching the command. Returns its status, or EXIT_FAILURE if it has not ended. */
int command_finish(struct command *command);

/* If the terminal's signal ended the command, this process dies of it too, as a shell expects. */
void command_deinit(struct command *command);

#endif
