/* Finds holdfastd, for the commands that start a daemon of their own. */
#ifndef CLI_COMMON_DAEMON_PROGRAM_H
#define CLI_COMMON_DAEMON_PROGRAM_H

#include <limits.h>

/* For execvp: the daemon beside this program, else its bare name. Returns path. */
const char *daemon_program(char path[PATH_MAX]);

#endif
