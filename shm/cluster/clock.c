/* CLOCK_BOOTTIME as the initial time namespace has it, so that all processes read the same. */
#include "common/clock.h"
#include "shm/cluster/host.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define INITIAL_NAMESPACE_INODE 0xeffffffaU /* the kernel's PROC_TIME_INIT_INO */

static _Atomic int64_t offset_ns;

static int read_offset(int64_t *out_ns)
{
    FILE *file = fopen("/proc/self/timens_offsets", "re");
    char line[128];
    int error = -EBADMSG;

    if (file == NULL)
        return -errno;
    while (fgets(line, sizeof line, file) != NULL) {
        char *rest = line + strlen("boottime");

        if (strncmp(line, "boottime", strlen("boottime")) != 0)
            continue;
        *out_ns = strtoll(rest, &rest, 10) * SECOND_NS;
        *out_ns += strtoll(rest, NULL, 10);
        error = 0;
    }
    fclose(file);
    return error;
}

static int find_offset(int64_t *out_ns)
{
    struct stat own;
    struct stat of_children;

    /* A kernel without time namespaces has the folder, and no such entry. */
    if (stat("/proc/thread-self/ns/time", &own) < 0)
        return errno == ENOENT && stat("/proc/thread-self/ns", &own) == 0 ? 0 : -errno;
    if (own.st_ino == INITIAL_NAMESPACE_INODE)
        return 0;
    /* The kernel tells only the offsets of the namespace that the process's children will get. */
    if (stat("/proc/self/ns/time_for_children", &of_children) < 0)
        return -errno;
    return own.st_ino == of_children.st_ino ? read_offset(out_ns) : -EXDEV;
}

int cluster_clock_init(void)
{
    int64_t found_ns = 0;
    int error = find_offset(&found_ns);

    if (error == 0)
        SET(offset_ns, found_ns);
    return error;
}

int64_t cluster_clock_ns(void)
{
    return clock_read_ns(CLOCK_BOOTTIME) - GET(offset_ns);
}
