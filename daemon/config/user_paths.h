/* Where holdfastd --user keeps its files, by the XDG Base Directory Specification. */
#ifndef DAEMON_CONFIG_USER_PATHS_H
#define DAEMON_CONFIG_USER_PATHS_H

#include <limits.h>

/* A path is "" if it depends on a home directory and there is none. */
struct user_paths {
    char config[PATH_MAX];
    char state_dir[PATH_MAX];
    char runtime_dir[PATH_MAX]; /* "" if the user has no runtime directory */
    char linger_file[PATH_MAX]; /* exists while a logout leaves the runtime directory alone */
};

/* It may wait for the user database. Call it before any thread. */
void user_paths_find(struct user_paths *paths);

#endif
