/* Small wait-for graphs as matrices, with every question answered by brute force. */
#ifndef TESTS_DAEMON_DEADLOCK_REFERENCE_H
#define TESTS_DAEMON_DEADLOCK_REFERENCE_H

#include "daemon/deadlock/waitgraph.h"

enum {
    SAMPLE_WAITERS = 14,
    SAMPLE_HOLDS = 2 * SAMPLE_WAITERS,
    NO_PATH = 1000,
};

struct sample {
    struct waitgraph graph;
    struct waitgraph_waiter waiters[SAMPLE_WAITERS];
    struct waitgraph_hold holds[SAMPLE_HOLDS];
};

/* The length of the shortest path from each waiter to each, of at least one edge. */
struct paths {
    unsigned length[SAMPLE_WAITERS][SAMPLE_WAITERS];
};

/* Each waiter's place in its queue. Only comparisons within one queue mean anything. */
struct places {
    uint32_t of[SAMPLE_WAITERS];
};

uint32_t random_below(uint64_t *state, uint32_t limit);
bool modes_conflict(unsigned a, unsigned b);

/* A random graph in which every wait has a different order. One seed in four has skipped waiters.
 */
void sample_generate(struct sample *sample, uint64_t seed);

struct places places_as_given(void);

/* Whether a and b are present, in one queue and in conflict. */
bool sample_rivals(const struct sample *sample, uint32_t a, uint32_t b);

/* Paths by hard edges, among the waiters of at most this order. */
struct paths sample_hard_paths(const struct sample *sample, uint64_t max_order);

/* Paths by hard edges, and by the soft edges on which two arrangements agree. */
struct paths sample_paths(const struct sample *sample, const struct places *one,
                          const struct places *other);

/* How many waiters lie on cycles. */
unsigned paths_cyclic(const struct paths *paths);

#endif
