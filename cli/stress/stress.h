/*
 * holdfast stress. A supervisor forks workers, which use every feature of the library and write
 * what they believe into a ledger outside the lock table (ledger.h). Now and then it calls a
 * checkpoint: the kills pause, and every worker must finish its round and rest. Only then does a
 * missed grant or a leaked hold show, since other traffic and other deaths would hide it. A lost
 * wake-up shows as a standstill (standstill.h).
 */
#ifndef CLI_STRESS_STRESS_H
#define CLI_STRESS_STRESS_H

#include "common/clock.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    STRESS_CLIENTS_MAX = 16384,
    STRESS_SETTINGS_MAX = 32,
};

struct stress_options {
    uint32_t clients;
    int64_t duration_ms;
    int64_t stall_ms;
    uint64_t seed;
    uint64_t kills_per_minute;
    uint64_t daemon_kills_per_minute;
    const char *socket; /* NULL: start a private daemon */
    bool has_cluster_keys;
    const char *settings[STRESS_SETTINGS_MAX];
    size_t setting_count;
};

/* The whole run. Returns the exit code. */
int stress_supervise(const struct stress_options *options);

/* A number below bound, from the high bits of a linear congruential generator. */
static inline uint32_t stress_random(uint64_t *state, uint32_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)((*state >> 32) * bound >> 32);
}

#endif
