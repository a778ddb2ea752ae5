/* What holdfast top shows: one sample of the daemon's state, ranked. */
#ifndef CLI_COMMANDS_TOP_SAMPLE_H
#define CLI_COMMANDS_TOP_SAMPLE_H

#include "cli/common/query.h"

/* A key that is waited for, or was in the last minute. */
struct contended_key {
    json_object *oldest; /* its longest wait under way, or NULL */
    json_object *past;   /* its row of the contention listing, or NULL */
    size_t waiters;
};

/* Rows are those of the blockers listing. Start with all zero. */
struct sample {
    json_object *status, *rows, *contention;
    json_object *counters_before; /* of the same table, seconds earlier; or NULL */
    int64_t taken_ns;
    double seconds;
    struct answer answer; /* its text says why, if status is NULL */

    json_object **waits; /* longest first */
    size_t wait_count;
    struct contended_key *keys; /* the most waited for first */
    size_t key_count;
    json_object **roots; /* the worst first */
    size_t root_count;
};

/* Replaces the sample with a new one. Returns an exit code. */
int sample_take(struct sample *sample);

/* How fast a counter grew in a second, or a negative number if that is not yet known. */
double sample_rate(const struct sample *sample, const char *counter);

void sample_deinit(struct sample *sample);

#endif
