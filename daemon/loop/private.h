/* The temporary directory of --private. */
#ifndef DAEMON_LOOP_PRIVATE_H
#define DAEMON_LOOP_PRIVATE_H

#include "daemon/base/problem.h"

#include <limits.h>

/*
 * Makes it, on a tmpfs if it can, and sets HOLDFAST_SOCKET. Other users can reach the socket only
 * if it is shared. Call it before any thread.
 */
bool private_make_directory(char path[PATH_MAX], bool shared, struct problem *problem);

#endif
