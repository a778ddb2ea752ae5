#include "common/duration.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* No double holds 1.1 exactly. This margin keeps 1.1 s at 1100 ms. */
#define MARGIN_MS 5e-7
#define COUNTABLE_MS 9e18

/* The milliseconds in a unit, or 0 if the text names none. A long name may be in the plural. */
static double unit_ms(const char *text)
{
    static const struct {
        const char *name;
        double ms;
    } units[] = {
        {"", 1e3},       {"ms", 1},  {"msec", 1},  {"millisecond", 1}, {"s", 1e3},  {"sec", 1e3},
        {"second", 1e3}, {"m", 6e4}, {"min", 6e4}, {"minute", 6e4},    {"h", 36e5}, {"hour", 36e5},
    };

    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        size_t length = strlen(units[i].name);

        if (strncasecmp(text, units[i].name, length) == 0 &&
            (text[length] == '\0' || (length > 2 && strcasecmp(text + length, "s") == 0)))
            return units[i].ms;
    }
    return 0;
}

bool duration_parse(const char *text, struct duration *out)
{
    char *end = NULL;
    double number = strtod(text, &end);
    const char *unit = end + strspn(end, " \t");
    double scale = unit_ms(unit), ms = number * scale;

    /* The comparison is written so that "nan" fails it too. */
    if (end == text || scale == 0 || !(number >= 0))
        return false;
    *out = (struct duration){.ms = INT64_MAX, .has_unit = *unit != '\0'};
    if (ms < COUNTABLE_MS) {
        out->ms = (int64_t)ms;
        if (ms - (double)out->ms > MARGIN_MS || (ms > 0 && ms < 1))
            out->ms++;
        out->rounded = (double)out->ms - ms > MARGIN_MS;
    }
    return true;
}
