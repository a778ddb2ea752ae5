/* The table of results, as Markdown on standard output. */
#ifndef BENCH_CLUSTER_ROWS_H
#define BENCH_CLUSTER_ROWS_H

#include "bench/units.h"

void row_header(void);
void row_section(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A figure with no peer. */
void row_alone(const char *what, double value, enum unit unit);

/* The same, with the least or the most that it should be. */
void row_at_least(const char *what, double value, enum unit unit, double least);
void row_at_most(const char *what, double value, enum unit unit, double most);

/* The target, if not 0, bounds value / peer's: from below for a rate, and else from above. */
void row_beside(const char *what, double value, enum unit unit, const char *peer, double peers,
                double target);

#endif
