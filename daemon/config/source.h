/* Where a program's settings come from: a file, and then each --set. */
#ifndef DAEMON_CONFIG_SOURCE_H
#define DAEMON_CONFIG_SOURCE_H

#include "daemon/config/line.h"

enum {
    CONFIG_SIZE_MAX = 1 << 20,
};

struct config_source {
    const char *path; /* or NULL */
    bool optional;    /* a missing file is an empty one */
    const char **assignments;
    size_t assignment_count;
};

struct source_reader {
    /* Takes a line that has a setting. For a --set, path is NULL and number is 0. */
    bool (*assign)(const struct line *line, const char *path, unsigned number, void *argument,
                   struct problem *problem);
    void *argument;
};

/* It may wait for the disk. A problem begins with where it is. */
bool source_read(const struct config_source *source, const struct source_reader *reader,
                 struct problem *problem);

/* Reads the text of the file at path or, if that is NULL, of a --set. */
bool source_parse(const char *path, const char *text, size_t size,
                  const struct source_reader *reader, struct problem *problem);

#endif
