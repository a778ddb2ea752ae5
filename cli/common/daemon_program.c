/* A daemon beside the tool is of the same build, so it goes before the one in PATH. */
#include "cli/common/daemon_program.h"

#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const char *daemon_program(char path[PATH_MAX])
{
    char self[PATH_MAX - sizeof "/holdfastd"] = "";

    if (readlink("/proc/self/exe", self, sizeof self - 1) > 0) {
        char *directory = dirname(self);

        /* In a build tree, libtool keeps the real tool one directory down. */
        if (strcmp(basename(directory), ".libs") == 0)
            directory = dirname(directory);
        snprintf(path, PATH_MAX, "%s/holdfastd", directory);
        if (access(path, X_OK) == 0)
            return path;
    }
    snprintf(path, PATH_MAX, "holdfastd");
    return path;
}
