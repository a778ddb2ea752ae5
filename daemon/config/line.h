/* The syntax of the configuration: lines, comments, and the sign between a key and its value. */
#ifndef DAEMON_CONFIG_LINE_H
#define DAEMON_CONFIG_LINE_H

#include "daemon/base/problem.h"
#include "daemon/config/values.h"

/* How much a comment that begins with a semicolon looks like the rest of a list. */
enum line_doubt {
    DOUBT_NONE,   /* a ; the admin */
    DOUBT_SLIGHT, /* a ; b    or    a; the admin */
    DOUBT_STRONG, /* a; b */
};

struct line {
    /* Both are trimmed, with one space for each run of blanks, and keep their quotes. */
    const char *key; /* NULL if the line has no setting */
    const char *value;
    enum line_doubt doubt;
    char text[VALUE_SIZE];
};

/* Reads the line at *next, which ends in LF, CRLF or CR or at end, and moves *next past it. */
bool line_read(const char **next, const char *end, struct line *line, struct problem *problem);

#endif
