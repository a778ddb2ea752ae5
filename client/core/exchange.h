/* Requests to the daemon. Each has a connection of its own, and one answer. */
#ifndef CLIENT_CORE_EXCHANGE_H
#define CLIENT_CORE_EXCHANGE_H

#include "client/core/session.h"
#include "protocol/message.h"

enum {
    DAEMON_TIMEOUT_MS = 5000 /* for an answer, unless the caller has a timeout of its own */
};

struct exchange {
    hf_session *session; /* whose hf_errmsg gets a failure; NULL for the thread's */
    const char *path;
    int64_t deadline_ns;
    struct message_head request;
    const void *text;
    struct owned_fd socket;
    int transport_error;      /* why there is no answer, as a negative errno; else 0 */
    int fds[MESSAGE_FDS_MAX]; /* the answer's descriptors; -1 once taken */
    struct message answer;
};

/* NULL if there is no memory. The caller frees it with free. */
struct exchange *exchange_new(hf_session *session, const char *path, enum message_type type);

/*
 * Connects, sends the request, and returns when there is something to receive. Call exchange_close
 * in the end, even after a failure; it keeps errno.
 */
hf_status exchange_send(struct exchange *exchange);
void exchange_close(struct exchange *exchange);

/*
 * Receives the answer and returns its status. Whatever that is, call exchange_close_received before
 * dropping the process's lock.
 */
hf_status exchange_receive_locked(struct exchange *exchange);
void exchange_close_received(struct exchange *exchange);

/* Fails the exchange with a negative errno, in words that name the remedy. */
hf_status exchange_fail(struct exchange *exchange, int error);

/* A whole request on a session's behalf. If fd is not NULL, it gets the answer's descriptor. */
hf_status daemon_ask(hf_session *s, enum message_type type, uint64_t value, int *fd);

#endif
