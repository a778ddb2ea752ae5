/* The files that a run leaves. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "bench/harness/plan.h"

/*
 * Writes results.md, scale.md, and in plots/ the data that plot.gp draws. A table is empty if none
 * of its rows was measured. False after saying what failed.
 */
bool report_write(const char *directory, const struct plan *plan);

#endif
