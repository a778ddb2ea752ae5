/* A session's wait for its host to be granted a cluster key, as listings and the log tell it. */
#ifndef DAEMON_BASE_HOST_WAIT_H
#define DAEMON_BASE_HOST_WAIT_H

#include "shm/cluster/petition.h"
#include "shm/core/key.h"
#include "shm/lock/wait.h"

struct host_wait {
    struct wait wait;
    struct petition_id petition;
    struct key key; /* of the local lock */
    uint8_t mode;
    char blocking_host[HOST_NAME_SIZE]; /* or "" */
    unsigned char name[CLUSTER_NAME_MAX];
};

/* False unless the slot's session has announced a wait, and that is a petition. */
bool host_wait_read(const struct table *table, uint32_t slot, struct host_wait *out);

#endif
