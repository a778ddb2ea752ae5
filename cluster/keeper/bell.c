#include "cluster/keeper/bell.h"

#include "daemon/base/thread.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct bell {
    const struct table *table;
    struct cluster_news news;
    int fd;
    struct event *event;
    pthread_t thread;
    bool has_thread;
    _Atomic bool is_stopping;
};

static void relay(void *argument)
{
    struct bell *bell = argument;
    uint32_t rings = 0;

    while (!atomic_load(&bell->is_stopping)) {
        cluster_await_ring(bell->table, &rings);
        eventfd_write(bell->fd, 1);
    }
}

static void on_ring(evutil_socket_t fd, short what, void *argument)
{
    const struct bell *bell = argument;
    eventfd_t rings;

    (void)what;
    eventfd_read(fd, &rings);
    cluster_take_news(bell->table, &bell->news);
}

struct bell *bell_new(struct event_base *base, const struct table *table,
                      const struct cluster_news *news)
{
    struct bell *bell = calloc(1, sizeof *bell);

    if (bell == NULL)
        return NULL;
    bell->table = table;
    bell->news = *news;
    bell->fd = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell->fd >= 0)
        bell->event = event_new(base, bell->fd, EV_READ | EV_PERSIST, on_ring, bell);
    bell->has_thread = bell->event != NULL && event_add(bell->event, NULL) == 0 &&
                       thread_start(&bell->thread, "doorbell", relay, bell) == 0;
    if (bell->has_thread)
        return bell;
    bell_free(bell);
    return NULL;
}

void bell_free(struct bell *bell)
{
    if (bell == NULL)
        return;
    if (bell->has_thread) {
        atomic_store(&bell->is_stopping, true);
        cluster_ring(bell->table);
        pthread_join(bell->thread, NULL);
    }
    if (bell->event != NULL)
        event_free(bell->event);
    if (bell->fd >= 0)
        close(bell->fd);
    free(bell);
}
