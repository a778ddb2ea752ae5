/* What holdfast's locks cost in memory. */
#ifndef BENCH_HARNESS_MEMORY_H
#define BENCH_HARNESS_MEMORY_H

#include "bench/harness/job.h"

/* In bytes. All but the last are growth since the session's first lock. */
enum {
    FIGURE_PER_LOCK = FIGURE_OWN, /* shared and private together */
    FIGURE_SHARED_PER_LOCK,
    FIGURE_LEFT, /* in all, as soon as the commit has returned */
    FIGURE_IDLE_TABLE,
};

/* The memory behind the table of the daemon at the worker's address, whoever has it mapped. */
double table_bytes(const struct bench_worker *worker);

/* The process's own memory that is resident, its threads' stacks included. */
double private_bytes(void);

/* LOOP_MEMORY: holds job.keys ids in one transaction. */
void loop_memory(const struct bench_worker *worker);

#endif
