/* The succession of tables: one is in service, or the daemon waits to make the next. */
#ifndef DAEMON_MANAGER_LIFECYCLE_H
#define DAEMON_MANAGER_LIFECYCLE_H

#include "daemon/files/file_events.h"
#include "daemon/manager/manager.h"
#include "daemon/manager/service.h"

/* For the manager, which fills in the first five. */
struct lifecycle {
    struct storage *storage;
    struct workers *workers;
    struct manager_hooks hooks;
    int epoll_fd, wake_fd;

    struct service *service; /* NULL during an outage */
    struct problem outage;
    struct file_events files;
    bool is_watched; /* files reports all that happens */
    int64_t due_ns;  /* when lifecycle_upkeep is next wanted */
    bool gave_up;
};

/* False if the daemon must not start. Call lifecycle_end either way. */
bool lifecycle_begin(struct lifecycle *lifecycle, bool force, struct problem *problem);
void lifecycle_end(struct lifecycle *lifecycle);

/* Takes the table out of service if it has been retired, or should be. */
void lifecycle_check(struct lifecycle *lifecycle);

/* Acts on what lifecycle->files has to tell. */
void lifecycle_read_files(struct lifecycle *lifecycle);

/* Restores removed directories, and ends an outage if the old sessions have gone. */
void lifecycle_upkeep(struct lifecycle *lifecycle);

#endif
