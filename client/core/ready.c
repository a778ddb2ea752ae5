#include "client/core/ready.h"

#include "client/core/process.h"

#include <errno.h>
#include <sys/eventfd.h>

static int make_event_fd(void)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    return fd < 0 ? -errno : fd;
}

int ready_open_event_locked(struct owned_fd *event)
{
    return event->descriptor.fd < 0 ? process_open_locked(event, make_event_fd) : 0;
}

static void set_readable(const struct owned_fd *event, bool is_readable)
{
    eventfd_t count;

    if (event->descriptor.fd < 0)
        return;
    if (is_readable)
        eventfd_write(event->descriptor.fd, 1);
    else
        eventfd_read(event->descriptor.fd, &count);
}

/* A child of a raw fork system call still shares its parent's eventfd, and must not touch it. */
static void update_event(const hf_poller *poller, bool is_readable)
{
    if (poller->epoch == process_epoch_locked())
        set_readable(&poller->event, is_readable);
}

static void queue_report(struct readiness *readiness)
{
    hf_poller *poller = readiness->poller;

    if (poller == NULL || !readiness->is_unreported)
        return;
    if (list_is_empty(&poller->ready))
        update_event(poller, true);
    list_push(&poller->ready, &readiness->in_ready);
}

static void unqueue_report(const struct readiness *readiness)
{
    if (readiness->poller == NULL || !readiness->is_unreported)
        return;
    list_remove(&readiness->in_ready);
    if (list_is_empty(&readiness->poller->ready))
        update_event(readiness->poller, false);
}

void ready_post(struct readiness *readiness)
{
    process_lock();
    readiness->has_result = readiness->is_unreported = true;
    set_readable(&readiness->event, true);
    queue_report(readiness);
    process_unlock();
}

void ready_clear(struct readiness *readiness)
{
    process_lock();
    if (readiness->has_result)
        set_readable(&readiness->event, false);
    unqueue_report(readiness);
    readiness->has_result = readiness->is_unreported = false;
    process_unlock();
}

void ready_join_locked(struct readiness *readiness, hf_poller *poller, void *data)
{
    readiness->poller = poller;
    readiness->data = data;
    list_push(&poller->members, &readiness->in_members);
    queue_report(readiness);
}

void ready_leave_locked(struct readiness *readiness)
{
    if (readiness->poller == NULL)
        return;
    unqueue_report(readiness);
    list_remove(&readiness->in_members);
    readiness->poller = NULL;
}

void *ready_take_locked(hf_poller *poller)
{
    struct readiness *oldest = CONTAINER_OF(poller->ready.prev, struct readiness, in_ready);

    unqueue_report(oldest);
    oldest->is_unreported = false;
    return oldest->data;
}
