#include "daemon/base/problem.h"

#include <stdarg.h>
#include <stdio.h>

bool problem_set(struct problem *problem, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
    return false;
}

bool problem_locate(struct problem *problem, const char *path, unsigned line)
{
    struct problem cause = *problem;

    if (line == 0)
        return problem_set(problem, "--set: %s", cause.text);
    return problem_set(problem, "%s:%u: %s", SHOWN(path), line, cause.text);
}
