/*
 * What the sessions of one process have in common towards one table: a description of the liveness
 * file, in which each of them locks its own byte; the mappings of that file and of the table; and a
 * socket, whose end tells the daemon to look for a death. Those sessions are siblings. A daemon of
 * release 0.1 knows no siblings, so there each session has a connection of its own.
 */
#ifndef CLIENT_CORE_CONNECTION_H
#define CLIENT_CORE_CONNECTION_H

#include "client/core/owned_fd.h"
#include "shm/core/liveness.h"

enum {
    SOCKET_PATH_SIZE = 108
};

/* The process's lock guards link, users, socket and *table. The rest is constant. */
struct connection {
    struct link link;
    size_t users; /* sessions, and calls that are opening one */
    uint64_t epoch;
    uint64_t sibling_group;
    struct table *table; /* of which each session has a copy */
    const struct liveness_page *liveness;
    struct owned_fd liveness_file, socket;
    char path[SOCKET_PATH_SIZE];
};

/*
 * Makes a connection with one user, from a daemon's answer. It takes liveness_fd, even on failure,
 * but not table_fd. Returns 0, or as table_attach_closed does.
 */
int connection_new_locked(const char *path, uint64_t sibling_group, int table_fd, int liveness_fd,
                          struct connection **out);

/* Adds a user to a connection that a new session at this path can share. NULL if there is none. */
struct connection *connection_share(const char *path);

/* The same, for an older connection to the table of a new one. */
struct connection *connection_share_older(const struct connection *newer);

/* Removes a user, and closes the connection with the last. NULL is fine. Keeps errno. */
void connection_unref(struct connection *connection);

/* For a further session: a new id, whose liveness byte is locked. 0 if there is none to be had. */
uint64_t connection_draw_session(const struct connection *connection);

/*
 * Unlocks the byte of a session that has left, or that may have been admitted in vain, tells the
 * daemon, and removes a user. slot is 0 if it is not known. Not for a fork child. Keeps errno.
 */
void connection_leave(struct connection *connection, uint64_t session, uint32_t slot);

/* Adds the id windows to a session's copy of the table. 0 or a negative errno. */
int connection_map_windows(const struct connection *connection, struct table *copy);

/* annex_open for the cluster's annex, which no sibling or fork may meet half mapped. */
int connection_open_cluster(const struct table *copy);

#endif
