/*
 * Linked into the holdfast tool, this stands in front of libc's syscall and drops some wake-ups.
 * It drops only those in the table, where a poll makes up for a killed waker. No poll covers the
 * wake-ups between the threads of a process, so the loss of one would be a stall instead.
 */
#include "tests/cli/stress/seeded_bugs.h"

#include <dlfcn.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    WAKE_UPS_PER_LOSS = 100,
    SYSCALL_ARGUMENTS = 6,
};

static bool is_lossy;
static long (*libc_syscall)(long number, ...);

__attribute__((constructor)) static void start(void)
{
    libc_syscall = dlsym(RTLD_NEXT, "syscall");
    is_lossy = is_seeded("lost wake-ups");
}

static bool is_in_table(unsigned long address)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[PATH_MAX];
    bool is_inside = false;

    if (maps == NULL)
        abort();
    while (!is_inside && fgets(line, sizeof line, maps) != NULL) {
        char *dash;

        is_inside = strtoul(line, &dash, 16) <= address && address < strtoul(dash + 1, NULL, 16) &&
                    strstr(line, "/table\n") != NULL;
    }
    fclose(maps);
    return is_inside;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's is reserved */
__attribute__((visibility("default"), no_sanitize_address)) long syscall(long number, ...)
{
    static atomic_uint wake_ups;
    long words[SYSCALL_ARGUMENTS];
    va_list arguments;

    va_start(arguments, number);
    for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (is_lossy && number == SYS_futex && (int)words[1] == FUTEX_WAKE &&
        ++wake_ups % WAKE_UPS_PER_LOSS == 0 && is_in_table((unsigned long)words[0]))
        return 0;
    return libc_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
