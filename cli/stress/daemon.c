#include "cli/stress/daemon.h"
#include "cli/common/command.h"
#include "cli/common/daemon_program.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t stress_fork(void)
{
    pid_t parent = getpid();
    pid_t child = fork();
    sigset_t none;

    if (child != 0)
        return child;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        _exit(EXIT_SYSTEM);
    setpgid(0, 0);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    return 0;
}

bool stress_daemon_init(struct stress_daemon *daemon)
{
    static const char *const parents[] = {"/dev/shm", "/tmp"};

    daemon_program(daemon->program);
    for (size_t i = 0; i < sizeof parents / sizeof *parents; i++) {
        snprintf(daemon->directory, sizeof daemon->directory, "%s/holdfast-stress-XXXXXX",
                 parents[i]);
        if (mkdtemp(daemon->directory)) {
            snprintf(daemon->socket, sizeof daemon->socket, "%s/socket", daemon->directory);
            return true;
        }
    }
    daemon->directory[0] = '\0';
    return false;
}

bool stress_daemon_start(struct stress_daemon *daemon, const struct stress_options *options,
                         int log_fd)
{
    char sessions[48];
    const char *arguments[10 + 2 * STRESS_SETTINGS_MAX] = {daemon->program, "--runtime-dir",
                                                           daemon->directory};
    size_t count = 3;

    arguments[count++] = "--config=/dev/null";
    /* Little to spare, so that slots are reused often and a leak of them shows. */
    snprintf(sessions, sizeof sessions, "--set=max_sessions=%" PRIu32,
             options->clients + options->clients / 8 + 64);
    arguments[count++] = sessions;
    for (size_t i = 0; i < options->setting_count; i++) {
        arguments[count++] = "--set";
        arguments[count++] = options->settings[i];
    }
    pid_t pid = stress_fork();
    if (pid == 0) {
        dup2(log_fd, STDOUT_FILENO);
        dup2(log_fd, STDERR_FILENO);
        execvp(daemon->program, (char *const *)arguments);
        _exit(fail(EXIT_CANNOT_EXECUTE, "cannot run holdfastd: %s; put it on PATH or use --socket",
                   strerror(errno)));
    }
    daemon->pid = pid > 0 ? pid : 0;
    return pid > 0;
}

void stress_daemon_kill(struct stress_daemon *daemon)
{
    if (daemon->pid) {
        kill(daemon->pid, SIGKILL);
        waitpid(daemon->pid, NULL, 0);
    }
    daemon->pid = 0;
}

void stress_daemon_deinit(struct stress_daemon *daemon)
{
    DIR *directory = daemon->directory[0] ? opendir(daemon->directory) : NULL;

    stress_daemon_kill(daemon);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
    rmdir(daemon->directory);
}

static long private_memory_kib(pid_t pid)
{
    static const char field[] = "RssAnon:";
    char text[256];
    long kib = 0;

    snprintf(text, sizeof text, "/proc/%d/status", pid);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    while (fgets(text, sizeof text, file)) {
        if (strncmp(text, field, strlen(field)) == 0)
            kib = strtol(text + strlen(field), NULL, 10);
    }
    fclose(file);
    return kib;
}

static long descriptor_count(pid_t pid)
{
    char path[32];
    long count = 0;

    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *directory = opendir(path);
    if (!directory)
        return 0;
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

struct daemon_usage stress_daemon_usage(const struct stress_daemon *daemon)
{
    char path[sizeof daemon->socket];
    struct stat table;

    snprintf(path, sizeof path, "%s/table", daemon->directory);
    return (struct daemon_usage){
        .memory_kib = private_memory_kib(daemon->pid),
        .table_kib = stat(path, &table) == 0 ? table.st_blocks / 2 : 0,
        .descriptors = descriptor_count(daemon->pid),
    };
}
