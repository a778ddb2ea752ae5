#include "cli/stress/daemon.h"

#include "cli/stress/ledger.h"
#include "process/private_daemon.h"

#include <dirent.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

bool stress_daemon_init(struct stress_daemon *daemon)
{
    if (!temporary_create(daemon->directory, "/dev/shm", "holdfast-stress") &&
        !temporary_create(daemon->directory, "/tmp", "holdfast-stress"))
        return false;
    snprintf(daemon->socket, sizeof daemon->socket, "%s" PRIVATE_DAEMON_SOCKET, daemon->directory);
    return true;
}

bool stress_daemon_start(struct stress_daemon *daemon, const struct stress_options *options,
                         int log_fd)
{
    uint32_t hosts = options->clients < HOSTS_MAX ? options->clients : HOSTS_MAX;
    char sessions[48];
    const char *settings[1 + STRESS_SETTINGS_MAX] = {sessions};

    /* Little to spare, so that slots are reused often and a leak of them shows. */
    snprintf(sessions, sizeof sessions, "max_sessions=%" PRIu32,
             options->clients + options->clients / 8 + 64 + hosts * FURTHER_SESSIONS);
    memcpy(settings + 1, options->settings, sizeof options->settings);

    pid_t pid =
        private_daemon_start(daemon->directory, settings, 1 + options->setting_count, log_fd);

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
    stress_daemon_kill(daemon);
    if (daemon->directory[0] != '\0')
        tree_remove(daemon->directory);
}

static long private_memory_kib(pid_t pid)
{
    static const char field[] = "RssAnon:";
    char text[256];
    long kib = 0;

    snprintf(text, sizeof text, "/proc/%d/status", pid);
    FILE *file = fopen(text, "re");
    if (file == NULL)
        return 0;
    while (fgets(text, sizeof text, file) != NULL) {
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
    if (directory == NULL)
        return 0;
    for (const struct dirent *entry; (entry = readdir(directory)) != NULL;)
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
