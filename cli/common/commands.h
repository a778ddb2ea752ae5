/* The tool's commands. To add one, declare it here and list it in main.c and local.mk. */
#ifndef CLI_COMMON_COMMANDS_H
#define CLI_COMMON_COMMANDS_H

#include "cli/common/command.h"

/* Locking */
extern const struct command run_command;

/* Looking */
extern const struct command status_command;
extern const struct command locks_command;
extern const struct command sessions_command;
extern const struct command blockers_command;
extern const struct command deadlocks_command;
extern const struct command contention_command;
extern const struct command cluster_command;
extern const struct command top_command;
extern const struct command graph_command;
extern const struct command metrics_command;

/* Intervening */
extern const struct command cancel_command;
extern const struct command terminate_command;
extern const struct command clear_command;

/* Testing */
extern const struct command verify_command;
extern const struct command stress_command;

/* Measuring */
extern const struct command bench_command;

#endif
