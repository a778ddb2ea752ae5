#include "cli/common/keepers.h"

#include "cli/common/query.h"
#include "cli/common/row.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    KEEPERS_LISTED = 64
};

/* A session's id as a string, to an array of the pids that have one of its liveness descriptors. */
static json_object *by_session;

static void note(uint64_t session, int pid)
{
    const char *id = show("%ju", (uintmax_t)session);
    json_object *pids = json_object_object_get(by_session, id);
    size_t count;

    if (pids == NULL) {
        pids = need(json_object_new_array());
        json_object_object_add(by_session, id, pids);
    }
    count = json_object_array_length(pids);
    if (count == 0 || (count < KEEPERS_LISTED &&
                       json_object_get_int(json_object_array_get_idx(pids, count - 1)) != pid))
        json_object_array_add(pids, need(json_object_new_int(pid)));
}

/* A line for a lock ends in its first and last byte. Session N has the bytes 2N and 2N + 1. */
static void note_locks(int pid, const char *fd)
{
    FILE *info = fopen(show("/proc/%d/fdinfo/%s", pid, fd), "re");
    char line[256];

    if (info == NULL)
        return;
    while (fgets(line, sizeof line, info) != NULL) {
        const char *last = strrchr(line, ' ');

        if (strncmp(line, "lock:", 5) == 0 && last != NULL)
            note(strtoull(last, NULL, 10) / 2, pid);
    }
    fclose(info);
}

static void search_process(int pid, json_object *liveness)
{
    DIR *fds = opendir(show("/proc/%d/fd", pid));

    if (fds == NULL)
        return;
    for (struct dirent *entry; (entry = readdir(fds)) != NULL;) {
        struct statx file;

        /* Without the flag, a file of a server that is down would hang the listing. */
        if (statx(dirfd(fds), entry->d_name, AT_STATX_DONT_SYNC, STATX_INO, &file) == 0 &&
            file.stx_ino == row_number(liveness, "inode") &&
            makedev(file.stx_dev_major, file.stx_dev_minor) == row_number(liveness, "device"))
            note_locks(pid, entry->d_name);
    }
    closedir(fds);
}

/* Finds nobody if the daemon is of release 0.1, which does not say what its liveness file is. */
static void search(void)
{
    json_object *request = request_new("liveness");
    struct answer answer = {0};
    DIR *processes = query_quietly(request, &answer) == EXIT_OK ? opendir("/proc") : NULL;

    by_session = need(json_object_new_object());
    if (processes != NULL) {
        json_object *liveness = row_parse(answer_line(&answer));

        for (struct dirent *entry; (entry = readdir(processes)) != NULL;) {
            int pid = (int)strtol(entry->d_name, NULL, 10);

            /* A listing by a kept command has the descriptor too, but is about to end. */
            if (pid > 0 && pid != getpid())
                search_process(pid, liveness);
        }
        json_object_put(liveness);
        closedir(processes);
    }
    answer_deinit(&answer);
    json_object_put(request);
}

const char *keepers_add(const char *line)
{
    static char *extended;
    json_object *row, *pids;

    /* Users' text cannot match, since its quotes are escaped. */
    if (strstr(line, "\"kept\":true") == NULL && strstr(line, "\"state\":\"kept\"") == NULL &&
        strstr(line, "\"retired\":true") == NULL)
        return line;
    if (by_session == NULL)
        search();
    row = row_parse(line);
    pids = json_object_object_get(by_session, show_field(row, "session"));
    json_object_put(row);
    free(extended);
    if (asprintf(&extended, "%.*s,\"kept_by\":%s}", (int)strlen(line) - 1, line,
                 pids != NULL ? json_object_to_json_string_ext(pids, JSON_C_TO_STRING_PLAIN)
                              : "[]") < 0)
        need(NULL);
    return extended;
}
