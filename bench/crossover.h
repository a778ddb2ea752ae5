/* Where the library's two ways of finding a running id break even. */
#ifndef BENCH_CROSSOVER_H
#define BENCH_CROSSOVER_H

#include "bench/harness/job.h"

void loop_crossover(const struct bench_worker *worker);

#endif
