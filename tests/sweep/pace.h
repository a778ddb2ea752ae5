/*
 * The sweep stands in for the library's clock and sleeps, through the linker's --wrap. A waiter
 * normally checks for its result every second. Here it sleeps until it is woken, so that a lost
 * wake-up fails the test.
 */
#ifndef TESTS_SWEEP_PACE_H
#define TESTS_SWEEP_PACE_H

#include "shm/core/table.h"

enum pace {
    PACE_REAL,
    PACE_HURRIED, /* each sleep runs out at once, and moves the clock to its end */
    /* For a tracee, so that stepping it does not change its path. It gives a cue before a sleep. */
    PACE_FROZEN,
    PACE_FROZEN_UNTIL_CUE, /* and is hurried from then on */
};

/* Says where the slots are, whose futex words waiters sleep on. */
void pace_init(const struct table *table);

/* For this thread. */
void pace_set(enum pace pace);

/* Moves CLOCK_BOOTTIME on, for this process and for those that it has forked since pace_init. */
void pace_skip_boottime(int64_t seconds);

void give_cue(void);

#endif
