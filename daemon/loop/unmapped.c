#include "daemon/loop/unmapped.h"

#include "daemon/base/descriptor.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77 /* since Linux 6.5 */
#endif

enum {
    USUAL_OVERFLOW_ID = 65534,
};

/* The sum of one column of numbers, counted from 0. It is 0 if the file cannot be read. */
static uint64_t sum_column(const char *path, int column)
{
    FILE *file = fopen(path, "re");
    uint64_t sum = 0;
    char line[64];

    if (file == NULL)
        return 0;
    while (fgets(line, sizeof line, file) != NULL) {
        char *at = line;
        uint64_t number = 0;

        for (int i = 0; i <= column; i++)
            number = strtoull(at, &at, 10);
        sum += number;
    }
    fclose(file);
    return sum;
}

/* The third column of a map has the lengths of its ranges, which never overlap. */
static uint32_t overflow_id(const char *map, const char *setting)
{
    uint64_t id;

    if (sum_column(map, 2) == UINT32_MAX)
        return UINT32_MAX;
    id = sum_column(setting, 0);
    return id != 0 ? (uint32_t)id : USUAL_OVERFLOW_ID;
}

uid_t unmapped_user(void)
{
    return overflow_id("/proc/self/uid_map", "/proc/sys/kernel/overflowuid");
}

gid_t unmapped_group(void)
{
    return overflow_id("/proc/self/gid_map", "/proc/sys/kernel/overflowgid");
}

/*
 * The kernel decides who may signal whom by the true ids, and signal 0 only asks. A kernel before
 * 6.5 names the peer by its pid alone, which could pass to another process before the check.
 */
bool unmapped_is_own_user(int socket, pid_t pid)
{
    CLOSED_ON_RETURN int process = -1;
    socklen_t size = sizeof process;

    if (getsockopt(socket, SOL_SOCKET, SO_PEERPIDFD, &process, &size) < 0 && errno == ENOPROTOOPT)
        process = (int)syscall(SYS_pidfd_open, pid, 0);
    return process >= 0 && syscall(SYS_pidfd_send_signal, process, 0, NULL, 0) == 0;
}
