#include "process/temporary.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    OPEN_DIRECTORIES_MAX = 16
};

const char *temporary_parent(const char *usual)
{
    const char *chosen = getenv("TMPDIR");

    if (chosen != NULL && chosen[0] == '/')
        return chosen;
    if (usual != NULL)
        return usual;
    return access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
}

bool temporary_create(char path[TEMPORARY_PATH_SIZE], const char *parent, const char *name)
{
    if (snprintf(path, TEMPORARY_PATH_SIZE, "%s/%s.XXXXXX", parent, name) >= TEMPORARY_PATH_SIZE)
        errno = ENAMETOOLONG;
    else if (mkdtemp(path) != NULL)
        return true;
    path[0] = '\0';
    return false;
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    (void)facts, (void)type, (void)place;
    (void)remove(path);
    return 0;
}

void tree_remove(const char *path)
{
    nftw(path, remove_entry, OPEN_DIRECTORIES_MAX, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
