/*
 * Keeps two daemons out of one directory.
 *
 * A daemon of version 0.1 takes an exclusive flock on the directory, and knows no other lock.
 * Anyone who can read the directory can take that flock too, so failing to get it does not prove
 * that a daemon is there. Hence there are two locks:
 *
 * - The lock file, which only the daemon's user can open, decides between later versions.
 * - The directory's flock keeps 0.1 out. If it is taken and there is no other sign of a daemon,
 *   this one starts, and queues for it. Meanwhile the other holder keeps 0.1 out just as well.
 */
#ifndef DAEMON_FILES_EXCLUSION_H
#define DAEMON_FILES_EXCLUSION_H

#include <stdbool.h>

#define LOCK_FILE_NAME "daemon.lock"

struct exclusion {
    int file_fd;              /* -1 at first */
    bool contested;           /* somebody who is no daemon had the directory's flock */
    bool socket_is_inherited; /* so the service manager listens in the directory, for this daemon */
};

/*
 * Locks the directory at path, which directory_fd has open. Its flock goes when that is closed.
 * 0, -EWOULDBLOCK if another daemon is there, or another negative errno.
 */
int exclusion_take(struct exclusion *exclusion, int directory_fd, const char *path);

/* Restores a lock file that was removed. False if another daemon has got in. */
bool exclusion_renew(struct exclusion *exclusion, int directory_fd, const char *path);

#endif
