#include "daemon/files/directory.h"

#include "daemon/base/descriptor.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    DRAFT_NAME_SIZE = 32,
};

static bool is_file(const struct stat *status, int fd)
{
    struct stat other;

    return fd >= 0 && fstat(fd, &other) == 0 && other.st_dev == status->st_dev &&
           other.st_ino == status->st_ino;
}

/* The umask must not lock out those whom the settings admit. */
static int make_one(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0)
        return chmod(path, mode) < 0 ? -errno : 0;
    return errno == EEXIST ? 0 : -errno;
}

static int make_with_parents(const char *path, mode_t mode)
{
    char parent[PATH_MAX];
    int error = make_one(path, mode);

    if (error != -ENOENT)
        return error;
    snprintf(parent, sizeof parent, "%s", path);
    for (char *slash = strchr(parent + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        error = slash[1] == '\0' ? 0 : make_one(parent, 0755);
        if (error < 0)
            return error;
        *slash = '/';
    }
    return make_one(path, mode);
}

void directory_release(struct directory *directory)
{
    descriptor_close(&directory->exclusion.file_fd);
    descriptor_close(&directory->fd);
}

/* Opens and locks what is now at the path, in place of what it had. 0 or a negative errno. */
static int open_locked(struct directory *directory, const struct directory *other)
{
    struct directory fresh = *directory;
    struct stat status;
    int error = 0;

    fresh.exclusion.file_fd = -1;
    fresh.exclusion.contested = false;
    fresh.fd = open(directory->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fresh.fd < 0 || fstat(fresh.fd, &status) < 0)
        error = -errno;
    else if (!is_file(&status, other->fd))
        error = exclusion_take(&fresh.exclusion, fresh.fd, directory->path);
    else /* the other's locks serve both */
        error = dup3(other->fd, fresh.fd, O_CLOEXEC) < 0 ? -errno : 0;
    directory_release(error < 0 ? &fresh : directory);
    if (error == 0)
        *directory = fresh;
    return error;
}

enum claim_result directory_claim(struct directory *directory, const struct directory *other,
                                  struct problem *problem)
{
    struct stat status;
    int result;

    if (stat(directory->path, &status) == 0 && is_file(&status, directory->fd)) {
        if (exclusion_renew(&directory->exclusion, directory->fd, directory->path))
            return CLAIM_DONE;
        result = -EWOULDBLOCK;
    } else {
        result = make_with_parents(directory->path, directory->mode);
        if (result == 0)
            result = open_locked(directory, other);
    }
    if (result == -EWOULDBLOCK) {
        problem_set(problem,
                    "another holdfastd is already running in %s; stop it, or choose another %s",
                    SHOWN(directory->path), directory->option);
        return CLAIM_TAKEN;
    }
    if (result < 0) {
        problem_set(problem, "cannot use the directory %s: %s; choose another with %s",
                    SHOWN(directory->path), strerror(-result), directory->option);
        return CLAIM_FAILED;
    }
    return CLAIM_DONE;
}

int directory_open(const struct directory *directory, const char *name)
{
    int fd = openat(directory->fd, name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY);

    return fd < 0 ? -errno : fd;
}

static char *draft_name(char out[DRAFT_NAME_SIZE], const char *name)
{
    snprintf(out, DRAFT_NAME_SIZE, "%s.new", name);
    return out;
}

int directory_draft(const struct directory *directory, const char *name)
{
    char draft[DRAFT_NAME_SIZE];
    int fd;

    directory_discard(directory, name);
    fd =
        openat(directory->fd, draft_name(draft, name), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd < 0 ? -errno : fd;
}

int directory_commit(const struct directory *directory, const char *name)
{
    char draft[DRAFT_NAME_SIZE];

    return renameat(directory->fd, draft_name(draft, name), directory->fd, name) < 0 ? -errno : 0;
}

void directory_discard(const struct directory *directory, const char *name)
{
    char draft[DRAFT_NAME_SIZE];

    unlinkat(directory->fd, draft_name(draft, name), 0);
}

bool directory_has(const struct directory *directory, const char *name, int fd)
{
    char path[PATH_MAX + DRAFT_NAME_SIZE];
    struct stat status;

    snprintf(path, sizeof path, "%s/%s", directory->path, name);
    if (stat(path, &status) < 0)
        return errno != ENOENT && errno != ENOTDIR; /* other errors prove no loss */
    return fd < 0 || is_file(&status, fd);
}

bool directory_problem(const struct directory *directory, const char *action, const char *name,
                       int error, struct problem *problem)
{
    const char *remedy = "";

    if (error == -EACCES || error == -EPERM)
        remedy = "; run holdfastd as the user who owns the directory and its files";
    else if (error == -ENOSPC || error == -EDQUOT)
        remedy = "; make room on its file system, or lower max_locks and max_sessions";
    return problem_set(problem, "cannot %s %s/%s: %s%s", action, SHOWN(directory->path), name,
                       strerror(-error), remedy);
}
