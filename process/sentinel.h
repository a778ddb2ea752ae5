/*
 * Tells a signal to the process group from one to the wrapper alone, which the kernel does not. The
 * sentinel is one more process in the group, and reports each signal that it gets.
 */
#ifndef PROCESS_SENTINEL_H
#define PROCESS_SENTINEL_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct sentinel {
    pid_t pid; /* 0 if it could not be started */
    int fd;    /* readable when it has a report; -1 if it is not there, and so reports nothing */
};

/* The caller has blocked the signals. arguments_end points at the NULL that ends main's argv. */
void sentinel_start(struct sentinel *sentinel, const sigset_t *signals, char *const *arguments_end);

/*
 * Adds to counts, by signal, all that the sentinel has had since the last call. That includes every
 * signal to the group that the caller has had, and on return the caller has had or can read every
 * one that is counted. It makes only system calls, so a child of vfork may use it. False if the
 * sentinel has gone.
 */
bool sentinel_collect(const struct sentinel *sentinel, unsigned counts[NSIG]);

void sentinel_stop(struct sentinel *sentinel);

#endif
