#include "daemon/files/file_events.h"

#include "daemon/base/descriptor.h"

#include <limits.h>
#include <stdio.h>
#include <sys/inotify.h>

#define DIRECTORY_EVENTS (IN_DELETE | IN_MOVE | IN_MOVE_SELF | IN_DELETE_SELF)

enum {
    EVENT_SIZE_MAX = sizeof(struct inotify_event) + NAME_MAX + 1,
    READ_SIZE = 8192,
    READS_MAX = 64, /* enough for the kernel's default queue of 16,384 events */
};

void file_events_init(struct file_events *events)
{
    *events = (struct file_events){.fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
}

void file_events_deinit(struct file_events *events)
{
    descriptor_close(&events->fd);
}

static bool watch(struct file_events *events, int which, const struct directory *directory,
                  const char *name, uint32_t mask)
{
    int old = events->watches[which];
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", directory->path, name);
    /* The mask is added, because the runtime and state directories may be one. */
    events->watches[which] = inotify_add_watch(events->fd, path, mask | IN_MASK_ADD);
    if (old > 0 && old != events->watches[which])
        inotify_rm_watch(events->fd, old);
    return events->watches[which] >= 0;
}

bool file_events_watch(struct file_events *events, const struct storage *storage)
{
    bool all = watch(events, WATCH_RUNTIME, &storage->runtime, ".", DIRECTORY_EVENTS);

    liveness_links_prepare(&storage->state);
    /* Sessions are served without links too, so only a directory that is there must be watched. */
    all &= watch(events, WATCH_LINKS, &storage->state, LIVENESS_LINKS_NAME,
                 IN_CLOSE_NOWRITE | IN_ONLYDIR | IN_DONT_FOLLOW) ||
           errno == ENOENT || errno == ENOTDIR;
    all &= watch(events, WATCH_STATE, &storage->state, ".", DIRECTORY_EVENTS | IN_CLOSE_NOWRITE);
    all &= watch(events, WATCH_TABLE, &storage->runtime, TABLE_FILE_NAME, IN_MODIFY);
    all &= watch(events, WATCH_LIVENESS, &storage->state, LIVENESS_FILE_NAME, IN_MODIFY);
    return all;
}

/* What an event that names no link means, as a set of enum file_event. */
static unsigned classify(const struct file_events *events, const struct inotify_event *event)
{
    if (event->mask & IN_Q_OVERFLOW)
        return FILE_CLOSED | FILE_CHANGED;
    if (event->mask & IN_CLOSE)
        return event->len > 0 && strcmp(event->name, LIVENESS_FILE_NAME) == 0 ? FILE_CLOSED : 0;
    if (event->wd == events->watches[WATCH_TABLE] && event->mask == IN_MODIFY)
        return FILE_TABLE_WRITTEN;
    return event->mask == IN_IGNORED ? 0 : FILE_CHANGED;
}

unsigned file_events_read(struct file_events *events, link_closed_function *link_closed, void *arg)
{
    _Alignas(struct inotify_event) char buffer[READ_SIZE];
    ssize_t size = READ_SIZE;
    unsigned found = 0;

    /* A read that leaves room for another event has emptied the queue. */
    for (int reads = 0; reads < READS_MAX && size > READ_SIZE - EVENT_SIZE_MAX; reads++) {
        size = read(events->fd, buffer, sizeof buffer);
        for (ssize_t at = 0; at < size;) {
            const struct inotify_event *event = (const void *)(buffer + at);
            enum liveness_byte byte;
            uint32_t slot;

            if (event->wd == events->watches[WATCH_LINKS] && event->len > 0 &&
                liveness_link_parse(event->name, &slot, &byte))
                link_closed(arg, slot, byte);
            else
                found |= classify(events, event);
            at += (ssize_t)(sizeof *event + event->len);
        }
    }
    return found;
}
