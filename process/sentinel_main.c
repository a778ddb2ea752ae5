/* hf-sentinel, which only process/sentinel.c starts. */
#include "process/sentinel_loop.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sysexits.h>

int main(int argc, char **argv)
{
    struct stat input;

    (void)argv;
    if (argc != 1 || fstat(SENTINEL_SOCKET_FD, &input) < 0 || !S_ISSOCK(input.st_mode)) {
        fputs("hf-sentinel is a part of 'holdfast run', and of no use alone; see holdfast(1)\n",
              stderr);
        return EX_USAGE;
    }
    while (sentinel_serve())
        continue;
    return 0;
}
