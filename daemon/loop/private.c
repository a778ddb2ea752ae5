#include "daemon/loop/private.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    PARENT_LENGTH_MAX = 80, /* leaves room in a socket's address */
};

static bool make_in(const char *parent, bool needs_tmpfs, char path[PATH_MAX])
{
    struct statfs system;

    if (parent == NULL || parent[0] != '/' || strlen(parent) > PARENT_LENGTH_MAX ||
        (needs_tmpfs && (statfs(parent, &system) < 0 || system.f_type != TMPFS_MAGIC)))
        return false;
    snprintf(path, PATH_MAX, "%s/holdfast-XXXXXX", parent);
    return mkdtemp(path) != NULL;
}

/* $XDG_RUNTIME_DIR and $TMPDIR are usually closed to other users, so a shared one avoids them. */
static bool make_anywhere(bool shared, char path[PATH_MAX])
{
    if (shared && (make_in("/dev/shm", true, path) || make_in("/tmp", false, path)))
        return true;
    return make_in(getenv("XDG_RUNTIME_DIR"), true, path) || make_in("/dev/shm", true, path) ||
           make_in(getenv("TMPDIR"), false, path) || make_in("/tmp", false, path);
}

bool private_make_directory(char path[PATH_MAX], bool shared, struct problem *problem)
{
    char socket[PATH_MAX + sizeof "/socket"];

    if (!make_anywhere(shared, path))
        return problem_set(problem,
                           "cannot make a temporary directory in /dev/shm or /tmp: %s; set TMPDIR",
                           strerror(errno));
    snprintf(socket, sizeof socket, "%s/socket", path);
    if ((!shared || chmod(path, 0711) == 0) && setenv("HOLDFAST_SOCKET", socket, 1) == 0)
        return true;
    problem_set(problem, "cannot set up %s: %s", SHOWN(path), strerror(errno));
    rmdir(path);
    return false;
}
