/* A copy of the holdfast tool whose library seems to have the bug that $SEEDED_BUG names. */
#ifndef TESTS_CLI_STRESS_SEEDED_BUGS_H
#define TESTS_CLI_STRESS_SEEDED_BUGS_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline bool is_seeded(const char *bug)
{
    const char *chosen = getenv("SEEDED_BUG");

    return chosen != NULL && strcmp(chosen, bug) == 0;
}

#endif
