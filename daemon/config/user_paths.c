#include "daemon/config/user_paths.h"

#include <pwd.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The specification says to ignore a relative path. */
static const char *absolute(const char *path)
{
    return path != NULL && path[0] == '/' ? path : NULL;
}

static void join(char out[PATH_MAX], const char *variable, const char *home, const char *in_home,
                 const char *name)
{
    const char *base = absolute(getenv(variable));

    if (base != NULL)
        snprintf(out, PATH_MAX, "%s/%s", base, name);
    else if (home != NULL)
        snprintf(out, PATH_MAX, "%s/%s/%s", home, in_home, name);
}

/* After su, $XDG_RUNTIME_DIR can still name the directory of the user who logged in. */
static bool is_own_directory(const char *path)
{
    struct stat status;

    return path != NULL && stat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid();
}

void user_paths_find(struct user_paths *paths)
{
    const struct passwd *user = getpwuid(geteuid());
    const char *home = absolute(getenv("HOME"));
    const char *runtime = absolute(getenv("XDG_RUNTIME_DIR"));
    char usual[32];

    *paths = (struct user_paths){0};
    if (home == NULL && user != NULL)
        home = absolute(user->pw_dir);
    join(paths->config, "XDG_CONFIG_HOME", home, ".config", "holdfast/holdfastd.conf");
    join(paths->state_dir, "XDG_STATE_HOME", home, ".local/state", "holdfast");
    /* cron sets no such variable, and its daemon should have the socket that a login's would. */
    snprintf(usual, sizeof usual, "/run/user/%u", (unsigned)geteuid());
    if (!is_own_directory(runtime))
        runtime = is_own_directory(usual) ? usual : NULL;
    if (runtime != NULL)
        snprintf(paths->runtime_dir, PATH_MAX, "%s/holdfast", runtime);
    snprintf(paths->linger_file, PATH_MAX, "/var/lib/systemd/linger/%s",
             user != NULL ? user->pw_name : "?");
}
