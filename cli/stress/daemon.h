/* The private daemon of a stress run. */
#ifndef CLI_STRESS_DAEMON_H
#define CLI_STRESS_DAEMON_H

#include "cli/stress/stress.h"
#include "process/temporary.h"

#include <stdbool.h>
#include <sys/types.h>

struct stress_daemon {
    pid_t pid; /* 0 while none runs */
    char directory[TEMPORARY_PATH_SIZE];
    char socket[108];
};

struct daemon_usage {
    long memory_kib; /* private and resident, so without the table */
    long table_kib;
    long descriptors;
};

/* Makes the directory. False with errno set. */
bool stress_daemon_init(struct stress_daemon *daemon);

/* Starts it with its output going to log_fd, and does not wait for it to listen. */
bool stress_daemon_start(struct stress_daemon *daemon, const struct stress_options *options,
                         int log_fd);

/* SIGKILL, and waits for it. */
void stress_daemon_kill(struct stress_daemon *daemon);

/* Kills it, and removes the directory. */
void stress_daemon_deinit(struct stress_daemon *daemon);

struct daemon_usage stress_daemon_usage(const struct stress_daemon *daemon);

#endif
