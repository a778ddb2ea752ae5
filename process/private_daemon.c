#include "process/private_daemon.h"

#include "process/spawn.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A daemon beside this program is of the same build, so it goes before the one in PATH. */
static const char *find_program(void)
{
    static char path[PATH_MAX];
    char self[PATH_MAX - sizeof "/holdfastd"] = "";

    if (readlink("/proc/self/exe", self, sizeof self - 1) <= 0)
        return "holdfastd";

    char *directory = dirname(self);

    /* In a build tree, libtool keeps the real program one directory down. */
    if (strcmp(basename(directory), ".libs") == 0)
        directory = dirname(directory);
    snprintf(path, sizeof path, "%s/holdfastd", directory);
    return access(path, X_OK) == 0 ? path : "holdfastd";
}

void private_daemon_command(const char **argv, const char *directory)
{
    argv[0] = find_program();
    argv[1] = "--config=/dev/null";
    argv[2] = "--runtime-dir";
    argv[3] = directory;
}

pid_t private_daemon_start(const char *directory, const char *const *settings, size_t count,
                           int log_fd)
{
    const char *argv[PRIVATE_DAEMON_WORDS + 2 * PRIVATE_DAEMON_SETTINGS_MAX + 1] = {NULL};

    if (count > PRIVATE_DAEMON_SETTINGS_MAX) {
        errno = E2BIG;
        return -1;
    }
    private_daemon_command(argv, directory);
    for (size_t i = 0; i < count; i++) {
        argv[PRIVATE_DAEMON_WORDS + 2 * i] = "--set";
        argv[PRIVATE_DAEMON_WORDS + 2 * i + 1] = settings[i];
    }

    pid_t pid = spawn_fork(SIGKILL);

    if (pid == 0)
        spawn_exec(argv, log_fd);
    return pid;
}
