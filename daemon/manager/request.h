/* The requests that need the manager: MESSAGE_HELLO, MESSAGE_KEEP and MESSAGE_ADVANCE. */
#ifndef DAEMON_MANAGER_REQUEST_H
#define DAEMON_MANAGER_REQUEST_H

#include "daemon/jobs/job.h"
#include "protocol/message.h"

struct service;

struct request {
    struct request *next;
    int socket;
    struct peer peer;
    struct message_head head;
    char label[LABEL_SIZE];
    struct hello_details details; /* means something only with the flags that call for it */
};

/* Takes the socket, unless it returns NULL for want of memory. */
struct request *request_new(int socket, const struct peer *peer, const struct message *message);
void request_free(struct request *request);

/* Whether it needs a slot, and none is free, but the reaper may be about to free one. */
bool request_must_wait(const struct request *request, const struct service *service);

/* Does it and replies. False, with no reply, if it found the table unfit and retired it. */
bool request_serve(struct request *request, struct service *service);

/* Replies that there is no table in service. */
void request_refuse(const struct request *request, const char *outage);

#endif
