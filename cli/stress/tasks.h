/* Several sessions in one worker, which wait together on a poller as in an event loop. */
#ifndef CLI_STRESS_TASKS_H
#define CLI_STRESS_TASKS_H

#include "cli/stress/worker.h"

void round_tasks(struct worker *worker);

/* Checks that no such session has outlived its round or its process. */
void audit_tasks(struct worker *worker);

#endif
