/*
 * Visits each instruction of a call in turn, in a fresh run each:
 *
 *   for (struct sweep sweep = {.name = "..."}; sweep_next(&sweep);) {
 *       ...bring a tracee to the start of the call...
 *       sweep_seek(&sweep, &tracee);
 *       ...kill it, and check...
 *   }
 *
 * One run is single-stepped and recorded. The others reach their instruction by a breakpoint and a
 * count of its hits. $SWEEP says which are visited: "all", those with "effects" (see effect.h), or
 * by default an evenly spaced sample of those. A sanitizer makes stepping too slow for a sample, so
 * there the runs end at the return and at must_reach.
 */
#ifndef TESTS_SWEEP_SWEEP_H
#define TESTS_SWEEP_SWEEP_H

#include "tests/sweep/effect.h"

#include <stddef.h>

enum sweep_phase {
    SWEEP_NEW,
    SWEEP_WARMING, /* a first run may do what no later one does */
    SWEEP_RECORDING,
    SWEEP_VISITING,
};

struct sweep {
    const char *who, *name;
    enum effect least_effect; /* that matters */
    unsigned sample_size;
    uint64_t must_reach; /* 0, or a function without which the run is not what its name says */
    bool by_syscall;     /* visits the system calls before the first epoll_wait instead */
    bool again;          /* the caller sets this for another run to the same instruction */

    enum sweep_phase phase;
    size_t count, point;
    size_t effect_count; /* of steps that have one that matters */
    size_t visited, missed, runs;
    unsigned attempts, recordings;
    bool is_on_course;
};

/* False at the end, once the counts are printed. Fails the test if too many were missed. */
bool sweep_next(struct sweep *sweep);
void sweep_seek(struct sweep *sweep, struct tracee *tracee);

#endif
