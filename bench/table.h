/* The results as Markdown that also reads well in a terminal. */
#ifndef BENCH_TABLE_H
#define BENCH_TABLE_H

#include "bench/harness/plan.h"

#include <stdio.h>

/* The machine, and the rows and peers that have figures. */
void table_write(FILE *out, const struct plan *plan);

/* The same for the workloads at scale. Both print nothing if none of their rows was measured. */
void table_write_scale(FILE *out, const struct plan *plan);

/* The same for many sessions in one process, and for semaphores. */
void table_write_tasks(FILE *out, const struct plan *plan);

#endif
