/* The kernel times idleness exactly, while it only samples how the other time is spent. */
#include "bench/harness/idle.h"

#include "common/clock.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    IDLE_COLUMN = 4 /* of a processor's line in /proc/stat, after its number */
};

/* The mean idle time of the allowed processors since boot, or NaN. */
static double idle_ns(void)
{
    FILE *file = fopen("/proc/stat", "re");
    double ticks = 0, count = 0;
    cpu_set_t allowed;
    char line[256];

    if (file == NULL)
        return NAN;
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof allowed, &allowed);
    while (fgets(line, sizeof line, file) != NULL && strncmp(line, "cpu", 3) == 0) {
        char *at = line + 3;
        double value = 0;

        if (*at == ' ')
            continue;

        size_t processor = strtoul(at, &at, 10);

        if (!CPU_ISSET(processor, &allowed))
            continue;
        for (int column = 1; column <= IDLE_COLUMN; column++)
            value = strtod(at, &at);
        ticks += value;
        count++;
    }
    fclose(file);
    return count > 0 ? ticks / count * SECOND_NS / (double)sysconf(_SC_CLK_TCK) : NAN;
}

static int sleep_until(int64_t time_ns)
{
    const struct timespec time = {time_ns / SECOND_NS, time_ns % SECOND_NS};

    return clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

double idle_share(int64_t from_ns, int64_t until_ns)
{
    if (sleep_until(from_ns) != 0)
        return NAN;

    double before_ns = idle_ns();
    int64_t began_ns = clock_now_ns();

    if (sleep_until(until_ns) != 0)
        return NAN;
    return (idle_ns() - before_ns) / (double)(clock_now_ns() - began_ns);
}
