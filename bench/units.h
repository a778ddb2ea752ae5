/* Figures as text, to three significant digits. */
#ifndef BENCH_UNITS_H
#define BENCH_UNITS_H

#include <stdbool.h>

enum unit {
    UNIT_TIME, /* nanoseconds */
    UNIT_RATE, /* a second */
    UNIT_BYTES,
    UNIT_MULTIPLE, /* of a cost */
    UNIT_SHARE,
    UNIT_PERCENT, /* a share of which less is better */
    UNIT_COUNT,
};

struct quantity {
    char text[32];
};

struct quantity quantity_of(double value, enum unit unit);

static inline bool more_is_better(enum unit unit)
{
    return unit == UNIT_RATE || unit == UNIT_SHARE;
}

#endif
