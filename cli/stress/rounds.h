/* A worker's life is a series of rounds. Each is finite, and ends with nothing held. */
#ifndef CLI_STRESS_ROUNDS_H
#define CLI_STRESS_ROUNDS_H

#include "cli/stress/worker.h"

/* Runs rounds until the run is finished. */
void worker_run(struct worker *worker);

/* At a checkpoint: checks that nothing at all is held. */
void worker_audit(struct worker *worker);

#endif
