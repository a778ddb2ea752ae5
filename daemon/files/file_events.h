/* Tells, through inotify, when the daemon's files must be checked. Each event is only a hint. */
#ifndef DAEMON_FILES_FILE_EVENTS_H
#define DAEMON_FILES_FILE_EVENTS_H

#include "daemon/files/liveness_file.h"
#include "daemon/files/storage.h"

enum file_event {
    FILE_CHANGED = 1,       /* a file was removed or renamed, or the liveness file written */
    FILE_CLOSED = 2,        /* a description of the liveness file is going, and whose is unknown */
    FILE_TABLE_WRITTEN = 4, /* or truncated, or, far more often, it gave memory back */
};

enum {
    WATCH_RUNTIME,
    WATCH_STATE,
    WATCH_TABLE,
    WATCH_LIVENESS,
    WATCH_LINKS,
    WATCH_COUNT,
};

struct file_events {
    int fd; /* -1 if the kernel has none to spare */
    int watches[WATCH_COUNT];
};

void file_events_init(struct file_events *events);
void file_events_deinit(struct file_events *events);

/* Watches what is now at storage's paths. False if something cannot be watched. */
bool file_events_watch(struct file_events *events, const struct storage *storage);

/* Told that a description which was opened through a slot's link is going. */
typedef void link_closed_function(void *arg, uint32_t slot, enum liveness_byte byte);

/* Takes all that has happened. Returns what link_closed is not told, as a set of enum file_event.
 */
unsigned file_events_read(struct file_events *events, link_closed_function *link_closed, void *arg);

#endif
