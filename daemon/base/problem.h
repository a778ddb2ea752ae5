/* A failure's cause and remedy, on its way to whoever logs it or sends it. */
#ifndef DAEMON_BASE_PROBLEM_H
#define DAEMON_BASE_PROBLEM_H

#include "common/text.h"

#include <stdbool.h>
#include <string.h>

struct problem {
    char text[1024];
};

/* Returns false, for the caller to return. */
bool problem_set(struct problem *problem, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Puts "PATH:LINE: " in front of the text, or "--set: " for line 0. Returns false. */
bool problem_locate(struct problem *problem, const char *path, unsigned line);

/* A path or another string of the user's, made safe to show. It lasts until its block ends. */
#define SHOWN(string) text_escape((char[256]){0}, 256, string, strlen(string))

#endif
