/*
 * A holdfastd that another program starts for itself: a stress run, a benchmark or a test. It keeps
 * all its files in one directory, and does not read the machine's configuration.
 */
#ifndef PROCESS_PRIVATE_DAEMON_H
#define PROCESS_PRIVATE_DAEMON_H

#include <stddef.h>
#include <sys/types.h>

enum {
    PRIVATE_DAEMON_WORDS = 4,
    PRIVATE_DAEMON_SETTINGS_MAX = 40,
};

/* The socket's path is the directory's, followed by this. */
#define PRIVATE_DAEMON_SOCKET "/socket"

/* Writes the first PRIVATE_DAEMON_WORDS words of its command line. Further options may follow. */
void private_daemon_command(const char **argv, const char *directory);

/*
 * Starts it with count settings of the form KEY=VALUE, and its output going to log_fd. It is killed
 * when the caller ends. Returns its pid without waiting for it to listen, or -1 with errno set.
 */
pid_t private_daemon_start(const char *directory, const char *const *settings, size_t count,
                           int log_fd);

#endif
