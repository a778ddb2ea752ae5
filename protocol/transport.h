/*
 * Moves messages and descriptors over the socket. Every call returns 0 or a negative errno, and
 * deadlines are nanoseconds on CLOCK_MONOTONIC, with INT64_MAX for none.
 */
#ifndef PROTOCOL_TRANSPORT_H
#define PROTOCOL_TRANSPORT_H

#include "protocol/message.h"

#include <errno.h>

#define TRANSPORT_DEFAULT_SOCKET "/run/holdfast/socket"

/* What to say when transport_path(NULL) is empty. */
#define TRANSPORT_EMPTY_VARIABLE                                                                   \
    "HOLDFAST_SOCKET is set but empty: set it to the path of the daemon's socket, or unset it to " \
    "use " TRANSPORT_DEFAULT_SOCKET

enum {
    /* The errno for a descriptor that a security module withheld. No socket call gives it. */
    TRANSPORT_DESCRIPTOR_REFUSED = EKEYREJECTED
};

/* path itself or, for NULL, $HOLDFAST_SOCKET or else the default. */
const char *transport_path(const char *path);

/* The deadline that lies timeout_ms ahead. More than a century ahead there is none. */
int64_t transport_deadline(int64_t timeout_ms);

/* A new non-blocking, close-on-exec socket, or a negative errno. */
int transport_socket(void);

/* Connects a socket from transport_socket, waiting while the daemon's backlog is full. */
int transport_connect(int fd, const char *path, int64_t deadline_ns);

/* Waits for poll events, through signals. -ETIMEDOUT at the deadline. */
int transport_wait(int fd, short events, int64_t deadline_ns);

/* Sends head, head->text_length bytes of text and fd_count descriptors. Never waits: -EAGAIN. */
int transport_send(int fd, const struct message_head *head, const void *text, const int *fds,
                   size_t fd_count);

/*
 * Receives and parses one message. Never waits: -EAGAIN. Each of the fd_count entries of fds gets
 * a close-on-exec descriptor or -1; on failure none is left open. -ECONNRESET at the end of the
 * connection, -EMFILE if there was no room for the descriptors, -TRANSPORT_DESCRIPTOR_REFUSED,
 * -EMSGSIZE, or what message_parse returns.
 */
int transport_receive(int fd, struct message *message, int *fds, size_t fd_count);

#endif
