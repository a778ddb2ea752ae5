/* A table in service: the daemon's own slots in it, and all that uses them. */
#ifndef DAEMON_MANAGER_SERVICE_H
#define DAEMON_MANAGER_SERVICE_H

#include "daemon/files/storage.h"
#include "daemon/jobs/workers.h"
#include "daemon/manager/reaper.h"

enum {
    AGENT_MANAGER,
    AGENT_DETECTOR,
    AGENT_TRIMMER,
    AGENT_FIRST_WORKER,
    AGENT_COUNT = AGENT_FIRST_WORKER + WORKER_COUNT,
};

/* The manager's thread owns it. */
struct service {
    struct storage *storage;
    const struct table *table;
    struct registry *registry;
    struct reaper *reaper;
    struct listener *listener;
    struct trimmer *trimmer;
    struct agent agents[AGENT_COUNT];
    unsigned agent_count;
    uint64_t last_session; /* unlike the table's counter, it cannot be overwritten */
    int wake_fd;
    _Atomic uint32_t notices; /* from the listener */
};

/*
 * Serves storage's table, after cleaning up what has died in it. The reaper uses epoll_fd, and
 * notices add to the eventfd wake_fd. NULL on failure, which may be that the table was retired.
 */
struct service *service_new(struct storage *storage, int epoll_fd, int wake_fd,
                            struct problem *problem);

/* No worker may be using it. The daemon's slots are left for the next daemon to free. */
void service_free(struct service *service);

/* A session id that was never used. If the table's counter is damaged, that retires the table. */
uint64_t service_next_session(struct service *service);

/* Whether an id that a client has drawn from the table's counter can be given a slot. */
bool service_accept_session(struct service *service, uint64_t session);

/*
 * At a clean stop, after the last request: lets a daemon of release 0.1 adopt the table, if no
 * session is left that could use what that does not know.
 */
void service_allow_rollback(struct service *service);

/* Copies the settings in force to the table. */
void service_apply_settings(struct service *service);

/* Does what sessions have asked for through the doorbell. */
void service_do_notices(struct service *service);

/* Sees that ids are reserved on disk well ahead of the table's counter. Logs a failure. */
void service_reserve_xids(struct service *service);

#endif
