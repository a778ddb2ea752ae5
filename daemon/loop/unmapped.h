/*
 * In a user namespace, the kernel reports every user or group that has no id there under one
 * overflow id, usually 65534. That id then does not say who a peer is.
 */
#ifndef DAEMON_LOOP_UNMAPPED_H
#define DAEMON_LOOP_UNMAPPED_H

#include <stdbool.h>
#include <sys/types.h>

/* The id under which unmapped users or groups appear. It is -1 if every id is mapped. */
uid_t unmapped_user(void);
gid_t unmapped_group(void);

/* Whether the peer on socket is the daemon's own user, whatever id it appears under. */
bool unmapped_is_own_user(int socket, pid_t pid);

#endif
