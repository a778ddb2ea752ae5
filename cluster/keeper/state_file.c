#include "cluster/keeper/state_file.h"

#include "cluster/keeper/format.h"
#include "common/clock.h"
#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "daemon/base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#define DRAFT_NAME STATE_FILE_NAME ".new"
#define FIELD "highest"

struct state_file {
    const char *directory;
    int fd;          /* of the directory */
    int64_t highest; /* the thread's while it runs */
    int64_t started_ns;
    pthread_t thread;
    bool has_thread;
};

static bool load(struct state_file *file, struct problem *problem)
{
    CLOSED_ON_RETURN int fd = openat(file->fd, STATE_FILE_NAME, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char text[FORMAT_VALUE_SIZE] = "";
    size_t length;

    if (fd < 0 && errno == ENOENT)
        return true;
    if (fd < 0 || read(fd, text, sizeof text - 1) < 0)
        return problem_set(problem,
                           "cannot read %s/" STATE_FILE_NAME ": %s. Give it to the user that runs "
                           "holdfast-etcd",
                           SHOWN(file->directory), strerror(errno));
    length = strcspn(text, "\r\n");
    if (!format_parse_number((struct etcd_bytes){text, length}, FIELD, 2 * TOKEN_OFFSET_MAX,
                             &file->highest))
        return problem_set(problem,
                           "%s/" STATE_FILE_NAME " is damaged, or from a newer holdfast-etcd. "
                           "Unless etcd has just been restored, it is safe to remove it",
                           SHOWN(file->directory));
    return true;
}

static bool store(const struct state_file *file, struct problem *problem)
{
    CLOSED_ON_RETURN int fd =
        openat(file->fd, DRAFT_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
    struct value_text value;

    if (fd < 0 || dprintf(fd, "%s\n", format_number_value(&value, FIELD, file->highest).data) < 0 ||
        fsync(fd) < 0 || renameat(file->fd, DRAFT_NAME, file->fd, STATE_FILE_NAME) < 0 ||
        fsync(file->fd) < 0)
        return problem_set(problem,
                           "cannot write %s/" STATE_FILE_NAME ": %s. Without it, a restore of etcd "
                           "may go unnoticed. Make room there, or set state_dir",
                           SHOWN(file->directory), strerror(errno));
    return true;
}

static void store_or_log(void *file)
{
    static struct log_limit limit;
    struct problem problem;

    if (!store(file, &problem))
        log_event(&limit, LOG_ERR, NULL, "%s", problem.text);
}

struct state_file *state_file_open(const char *directory, int64_t *highest, struct problem *problem)
{
    struct state_file *file = calloc(1, sizeof *file);

    if (file == NULL) {
        problem_set(problem, "out of memory");
        return NULL;
    }
    file->directory = directory;
    file->fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (file->fd < 0) {
        problem_set(problem, "cannot open %s: %s. Make it, or set state_dir", SHOWN(directory),
                    strerror(errno));
    } else if (load(file, problem) && store(file, problem)) {
        *highest = file->highest;
        return file;
    }
    state_file_close(file);
    return NULL;
}

bool state_file_save(struct state_file *file, int64_t highest, int64_t now_ns)
{
    if (now_ns - file->started_ns < SECOND_NS ||
        (file->has_thread && pthread_tryjoin_np(file->thread, NULL) != 0))
        return false;
    file->highest = highest;
    file->started_ns = now_ns;
    file->has_thread = thread_start(&file->thread, "state file", store_or_log, file) == 0;
    return file->has_thread;
}

static void await_thread(struct state_file *file)
{
    if (file->has_thread)
        pthread_join(file->thread, NULL);
    file->has_thread = false;
}

void state_file_flush(struct state_file *file, int64_t highest)
{
    await_thread(file);
    file->highest = highest;
    store_or_log(file);
}

void state_file_close(struct state_file *file)
{
    if (file == NULL)
        return;
    await_thread(file);
    if (file->fd >= 0)
        close(file->fd);
    free(file);
}
