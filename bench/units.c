/* Picks the prefix that leaves at most three digits before the point. */
#include "bench/units.h"

#include <math.h>
#include <stdio.h>

static const struct scale {
    double step;
    const char *suffixes[4];
} scales[] = {
    [UNIT_TIME] = {1000, {" ns", " µs", " ms", " s"}},
    [UNIT_RATE] = {1000, {"/s", " k/s", " M/s", " G/s"}},
    [UNIT_BYTES] = {1024, {" B", " KiB", " MiB", " GiB"}},
    [UNIT_MULTIPLE] = {0, {"×"}},
    [UNIT_SHARE] = {0, {""}},
    [UNIT_PERCENT] = {0, {"%"}},
    [UNIT_COUNT] = {0, {""}},
};

struct quantity quantity_of(double value, enum unit unit)
{
    const struct scale *scale = &scales[unit];
    struct quantity quantity;
    int prefix = 0;

    for (; scale->step && prefix < 3 && fabs(value) >= scale->step - 0.5; prefix++)
        value /= scale->step;
    if (unit == UNIT_PERCENT)
        value *= 100;
    if (unit == UNIT_COUNT || unit == UNIT_PERCENT || fabs(value) >= 999.5)
        snprintf(quantity.text, sizeof quantity.text, "%.0f%s", value, scale->suffixes[prefix]);
    else
        snprintf(quantity.text, sizeof quantity.text, "%.3g%s",
                 fabs(value) < 1 ? round(value * 1000) / 1000 : value, scale->suffixes[prefix]);
    return quantity;
}
