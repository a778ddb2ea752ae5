/* Inline, since the loops that run inside a peer's server need it too. */
#ifndef BENCH_HARNESS_MEDIAN_H
#define BENCH_HARNESS_MEDIAN_H

#include <math.h>
#include <stdlib.h>

static inline int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

/* Sorts the values. NaN if there are none. */
static inline double median(double *values, size_t count)
{
    if (count == 0)
        return NAN;
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

#endif
