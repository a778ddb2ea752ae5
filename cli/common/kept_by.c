#include "cli/common/kept_by.h"

#include "cli/common/query.h"
#include "cli/common/row.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIDS_LISTED = 64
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
    if (count == 0 || (count < PIDS_LISTED &&
                       json_object_get_int(json_object_array_get_idx(pids, count - 1)) != pid))
        json_object_array_add(pids, need(json_object_new_int(pid)));
}

/*
 * Reads what /proc says of one descriptor. Its inode comes before its locks, and a line for a lock
 * ends in the first and last byte. Session N has the bytes 2N and 2N + 1.
 */
static void search_descriptor(int pid, const char *fd, json_object *liveness)
{
    FILE *info = fopen(show("/proc/%d/fdinfo/%s", pid, fd), "re");
    bool is_liveness = false;
    char line[256];

    if (info == NULL)
        return;
    while (fgets(line, sizeof line, info) != NULL) {
        const char *last = strrchr(line, ' ');
        struct stat file;

        if (strncmp(line, "ino:", 4) == 0) {
            /*
             * stat would hang on a file of a server that is down, so it is kept for a likely one.
             * overlayfs may put a layer's number in the high bits of what stat reports.
             */
            is_liveness =
                (uint32_t)strtoull(line + 4, NULL, 10) == (uint32_t)row_number(liveness, "inode") &&
                stat(show("/proc/%d/fd/%s", pid, fd), &file) == 0 &&
                file.st_ino == row_number(liveness, "inode") &&
                file.st_dev == row_number(liveness, "device");
            if (!is_liveness)
                break;
        } else if (is_liveness && strncmp(line, "lock:", 5) == 0 && last != NULL) {
            note(strtoull(last, NULL, 10) / 2, pid);
        }
    }
    fclose(info);
}

static void search_process(int pid, json_object *liveness)
{
    DIR *fds = opendir(show("/proc/%d/fdinfo", pid));

    if (fds == NULL)
        return;
    for (struct dirent *entry; (entry = readdir(fds)) != NULL;) {
        if (entry->d_name[0] != '.')
            search_descriptor(pid, entry->d_name, liveness);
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

const char *kept_by_add(const char *line)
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
