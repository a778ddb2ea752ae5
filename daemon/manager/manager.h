/*
 * The thread that looks after the table: it reaps, gives out slots, and replaces a table that was
 * retired. Since one thread does all that, whoever is admitted finds earlier deaths cleaned up,
 * but for those of sessions with thousands of locks, which it reaps in slices between calls.
 */
#ifndef DAEMON_MANAGER_MANAGER_H
#define DAEMON_MANAGER_MANAGER_H

#include "daemon/files/storage.h"
#include "daemon/manager/call.h"

struct manager;

/* Called on the manager's thread; none may wait. */
struct manager_hooks {
    void (*directories_checked)(void *arg); /* the socket may have been removed */
    void (*gave_up)(void *arg);             /* it has logged why; the daemon must exit */
    void *arg;
};

/*
 * Adopts the table in storage's claimed directories, or makes one, or begins to wait for the
 * sessions of a lost one; then starts the thread. Adding to the eventfd wake_fd makes it check
 * the table. NULL on failure.
 */
struct manager *manager_start(struct storage *storage, struct workers *workers, int wake_fd,
                              bool force, const struct manager_hooks *hooks,
                              struct problem *problem);

/* Stop the workers first. NULL is fine. */
void manager_stop(struct manager *manager);

/* Queues a client's call and takes its socket, unless there is no memory. It never waits. */
bool manager_accept(struct manager *manager, int socket, const struct peer *peer,
                    const struct message *message);

/* Has it put newly published settings to work, and announce the end of the reload. */
void manager_reload(struct manager *manager);

#endif
