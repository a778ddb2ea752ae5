/*
 * Finds a lost wake-up, which the library would hide: its waiters poll, twice a second by default.
 *
 * The length of a wait proves nothing, since a loaded machine can make any wait long. A standstill
 * does. If every worker sleeps, in a wait without a time limit or at a checkpoint, and the daemon
 * sleeps too, then nobody is about to wake anybody. A process that only lacks a core is not asleep.
 * If one of those waits cannot be part of a deadlock, its chain of blockers ends at a worker that
 * should be running, and only that worker's poll will end the standstill.
 */
#ifndef CLI_STRESS_STANDSTILL_H
#define CLI_STRESS_STANDSTILL_H

#include "cli/stress/ledger.h"

#include <sys/types.h>

enum {
    /* Together longer than the library's other timers, and well short of its poll. */
    STANDSTILL_SAMPLES = 12,
    STANDSTILL_SAMPLE_MS = 25,
};

/* Starts as all zero. */
struct standstill {
    int64_t due_ms;   /* of the next sample */
    uint64_t waits;   /* begun by the last sample */
    unsigned samples; /* in a row that found everything asleep */
};

/*
 * Takes a sample if one is due, and says whether a standstill is proven. pids has the process of
 * each seat, or 0. The daemon must have no other users.
 */
bool standstill_watch(struct standstill *standstill, const struct ledger *ledger, const pid_t *pids,
                      pid_t daemon);

#endif
