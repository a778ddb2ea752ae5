/* How the benchmark reports trouble. A peer's server that hosts loops has its own bench_fail. */
#ifndef BENCH_HARNESS_FAILURE_H
#define BENCH_HARNESS_FAILURE_H

/* Prints a line on stderr, after the program's name. */
void bench_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, and then ends the worker, and with it the run. */
_Noreturn void bench_fail(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

#endif
