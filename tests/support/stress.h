/* Reading the report of a run of holdfast stress. */
#ifndef TESTS_SUPPORT_STRESS_H
#define TESTS_SUPPORT_STRESS_H

#include "tests/support/harness.h"

#include <stdlib.h>

static inline long stress_figure(const struct program *run, const char *name)
{
    const char *line = strstr(run->out, scratch_printf("\n%s ", name));

    REQUIRE(line != NULL);
    return strtol(line + 1 + strlen(name), NULL, 10);
}

static inline void stress_assert_clean(const struct program *run)
{
    if (run->status != 0)
        FAIL("stress exited with %d: %s", run->status, run->err);
    ASSERT_CONTAINS(run->out, "no violation");
    ck_assert_int_gt(stress_figure(run, "grants"), 0);
}

/* Whether the run got as far as semaphores, pollers and nested sessions. */
static inline void stress_assert_every_feature(const struct program *run)
{
    static const char *const names[] = {"permits", "polled", "nested"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (stress_figure(run, names[i]) == 0)
            FAIL("the run has no \"%s\": %s", names[i], run->out);
    }
}

#endif
