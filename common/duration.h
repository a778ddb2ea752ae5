/* Lengths of time as users write them, on the command line and in the configuration. */
#ifndef COMMON_DURATION_H
#define COMMON_DURATION_H

#include <stdbool.h>
#include <stdint.h>

struct duration {
    int64_t ms;    /* rounded up; INT64_MAX for anything too long to count */
    bool rounded;  /* the text did not come to whole milliseconds */
    bool has_unit; /* without one, the number was taken for seconds */
};

/*
 * Reads all of text: a number that is not negative, as strtod takes it, and then perhaps blanks and
 * a unit. The units are ms, s, m and h and their longer names, in any letter case.
 */
bool duration_parse(const char *text, struct duration *out);

#endif
