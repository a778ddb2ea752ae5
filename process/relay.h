/* Passes the wrapper's signals on to the command, except those that the command has had already. */
#ifndef PROCESS_RELAY_H
#define PROCESS_RELAY_H

#include "process/sentinel.h"

#include <stdint.h>

struct relay {
    int fd; /* a signalfd */
    struct sentinel sentinel;
    sigset_t original_mask;
    unsigned pending[NSIG];    /* read from fd, and not yet passed on or dropped */
    sigset_t from_terminal;    /* which of INT, QUIT and HUP have come from it, or as if from it */
    int64_t stopping_until_ns; /* an end before this follows a request to stop */
};

/*
 * Relays the wanted signals, except those of job control. With SIGCHLD among them, that only ends
 * relay_wait. They stay blocked for good, so that a late one cannot change the exit status.
 * arguments_end is for sentinel_start. 0 or a negative errno.
 */
int relay_init(struct relay *relay, const sigset_t *wanted, char *const *arguments_end);
void relay_deinit(struct relay *relay);

/* For the command's process, a child of vfork, just before exec. */
void relay_enter_child(const struct relay *relay);

/* Sleeps until there may be a signal to pass on, a child has changed state, or the time is up. */
void relay_wait(struct relay *relay, int timeout_ms);

/* Deals with the signals that have come. If the command has ended, they are only noted. */
void relay_run(struct relay *relay, pid_t command, bool has_ended);

/* Whether TERM, INT, HUP or QUIT has come in the 10 seconds before now_ns. */
bool relay_told_to_stop(const struct relay *relay, int64_t now_ns);

/* The signal of the terminal that an exit code of 128 + N stands for, if it has come, or else 0. */
int relay_terminal_signal(const struct relay *relay, int code);

/*
 * Dies of the signal, without a core. A shell goes on with its script after Ctrl-C unless the
 * program that it waits for does so. Returns if the signal came ignored.
 */
void relay_die_of(int number);

#endif
