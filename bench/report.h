/* The files that a run leaves. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "bench/harness/plan.h"

/* Writes results.md, and the plots that it shows in plots/. False after saying what failed. */
bool report_write(const char *directory, const struct plan *plan);

#endif
