/* Puts the daemon together, and runs its event loop: signals, connections and the watchdog. */
#ifndef DAEMON_LOOP_SERVER_H
#define DAEMON_LOOP_SERVER_H

#include "daemon/config/options.h"
#include "daemon/loop/command.h"

/*
 * Blocks the signals that the loop takes, and raises the limit on descriptors. Call it before any
 * thread starts, and before making anything that an early signal would leave behind.
 */
void server_prepare(const struct options *options, struct inherited_state *inherited);

/* Serves until it is told to stop, or any command has ended. Returns the exit status. */
int server_run(const struct options *options, const struct allowlist *allowlist,
               const struct inherited_state *inherited, struct command *command);

#endif
