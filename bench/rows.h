/* The rows of the table of results. */
#ifndef BENCH_ROWS_H
#define BENCH_ROWS_H

#include "bench/harness/plan.h"
#include "bench/units.h"

struct row {
    const char *heading; /* if the row begins a section */
    const char *title;
    const char *workload;
    int figure;
    enum unit unit;
    /* If there is a base, each peer's figure is shown as a multiple of its own figure there. */
    const char *base_workload;
    int base_figure;
    const char *rival; /* the peer that holdfast is compared with, or NULL */
    bool is_greatest;  /* of all rounds, in place of their median */
};

/* A figure of a workload at one size, and of the one with "-x10" after its name. */
struct scale_row {
    const char *heading; /* if the row begins a section */
    const char *title;
    const char *workload;
    int figure;
};

/* One figure, in the table of sessions and semaphores. */
struct task_row {
    const char *heading; /* if the row begins a section */
    const char *title;
    struct reading reading;
    enum unit unit;
    struct reading base; /* if it has a workload, the figure is shown as a multiple of this one */
};

extern const struct task_row task_rows[];
extern const size_t task_row_count;

extern const struct scale_row scale_rows[];
extern const size_t scale_row_count;

extern const struct row rows[];
extern const size_t row_count;

#endif
