/* The succession of tables: one is in service, or the daemon waits to make the next. */
#ifndef DAEMON_MANAGER_LIFECYCLE_H
#define DAEMON_MANAGER_LIFECYCLE_H

#include "daemon/files/file_events.h"
#include "daemon/manager/manager.h"
#include "daemon/manager/service.h"

/* For the steward, which fills in the first five. */
struct tenure {
    struct storage *storage;
    struct workers *workers;
    struct steward_hooks hooks;
    int epoll_fd, wake_fd;

    struct service *service; /* NULL during an outage */
    struct problem outage;
    struct file_events files;
    bool is_watched; /* files reports all that happens */
    int64_t due_ns;  /* when tenure_upkeep is next wanted */
    bool gave_up;
};

/* False if the daemon must not start. Call tenure_end either way. */
bool tenure_begin(struct tenure *tenure, bool force, struct problem *problem);
void tenure_end(struct tenure *tenure);

/* Takes the table out of service if it has been retired, or should be. */
void tenure_check(struct tenure *tenure);

/* Acts on what tenure->files has to tell. */
void tenure_read_files(struct tenure *tenure);

/* Restores removed directories, and ends an outage if the old sessions have gone. */
void tenure_upkeep(struct tenure *tenure);

#endif
