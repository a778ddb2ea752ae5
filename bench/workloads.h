/* What the full benchmark runs. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include "bench/harness/plan.h"

extern const struct workload workloads[];
extern const size_t workload_count;

#endif
