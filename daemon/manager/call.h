/* A call is a client's request that needs the manager's thread: MESSAGE_HELLO, MESSAGE_KEEP and
 * MESSAGE_ADVANCE. */
#ifndef DAEMON_MANAGER_CALL_H
#define DAEMON_MANAGER_CALL_H

#include "daemon/jobs/job.h"
#include "protocol/message.h"

struct service;

struct call {
    struct call *next;
    int socket;
    struct peer peer;
    struct message_head head;
    char label[LABEL_SIZE];
    struct hello_details details; /* means something only with the flags that call for it */
};

/* Takes the socket, unless it returns NULL for want of memory. */
struct call *call_new(int socket, const struct peer *peer, const struct message *message);
void call_free(struct call *call);

/* Whether it needs a slot, and none is free, but the reaper may be about to free one. */
bool call_must_wait(const struct call *call, const struct service *service);

/* Does it and replies. False, with no reply, if it found the table unfit and retired it. */
bool call_serve(struct call *call, struct service *service);

/* Replies that there is no table in service. */
void call_refuse(const struct call *call, const char *outage);

#endif
