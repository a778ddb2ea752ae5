/* Runs one job: starts its processes together, and turns their tallies into figures. */
#ifndef BENCH_HARNESS_RUNNER_H
#define BENCH_HARNESS_RUNNER_H

#include "bench/harness/peer.h"

enum bench_outcome {
    OUTCOME_OK,
    OUTCOME_OVERLAP, /* conflicting locks were held at once */
    OUTCOME_FAILED,
};

struct runner {
    struct site site;
    char arena_path[TEMPORARY_PATH_SIZE + 8];
    int arena_fd;
    struct bench_arena *arena;
};

/* False after saying what failed. Either way, runner_deinit must follow. */
bool runner_init(struct runner *runner);
void runner_deinit(struct runner *runner);

/* A figure that the job does not yield is NaN. */
enum bench_outcome runner_run(struct runner *runner, const struct bench_peer *peer,
                              const struct bench_job *job, double figures[FIGURE_COUNT]);

#endif
