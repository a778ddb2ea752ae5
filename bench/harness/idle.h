/* How much of their time the processors spend idle. */
#ifndef BENCH_HARNESS_IDLE_H
#define BENCH_HARNESS_IDLE_H

#include <stdint.h>

/*
 * Sleeps until until_ns, and returns the idle share of the time since from_ns, over the processors
 * that this process may use. NaN if /proc/stat cannot be read, or a signal ends the sleep.
 */
double idle_share(int64_t from_ns, int64_t until_ns);

#endif
