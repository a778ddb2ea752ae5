#include "daemon/config/lookup.h"

#include "daemon/base/descriptor.h"
#include "daemon/base/thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

enum {
    THREADS_EACH_MAX = 16,
    THREADS_MAX = 64, /* in all, counting those that still hang in abandoned lookups */
};

struct lookup {
    _Atomic unsigned references; /* the caller's, and one for each thread */
    _Atomic size_t next;         /* the first entry that no thread has taken */
    int fd;
    struct allowlist allowlist; /* an entry is its thread's until it is marked as answered */
    _Atomic bool answered[ALLOWLIST_ENTRIES_MAX];
};

static _Atomic unsigned thread_count;

static void unref(struct lookup *lookup)
{
    if (atomic_fetch_sub(&lookup->references, 1) > 1)
        return;
    descriptor_close(&lookup->fd);
    free(lookup);
}

static void answer_entries(void *arg)
{
    struct lookup *lookup = arg;

    for (size_t i; (i = atomic_fetch_add(&lookup->next, 1)) < lookup->allowlist.count;) {
        if (lookup->allowlist.entries[i].error != 0)
            allowlist_look_up(&lookup->allowlist.entries[i]);
        /* Pairs with the load in lookup_collect. */
        atomic_store_explicit(&lookup->answered[i], true, memory_order_release);
        eventfd_write(lookup->fd, 1);
    }
    unref(lookup);
    thread_count--;
}

static int add_thread(struct lookup *lookup)
{
    pthread_t thread;
    int error = -EAGAIN;

    lookup->references++;
    if (thread_count++ < THREADS_MAX)
        error = thread_start(&thread, "hf-lookup", answer_entries, lookup);
    if (error == 0)
        return -pthread_detach(thread);
    thread_count--;
    lookup->references--;
    return error;
}

struct lookup *lookup_start(const struct allowlist *allowlist)
{
    struct lookup *lookup = calloc(1, sizeof *lookup);
    unsigned started = 0;
    int error;

    if (lookup == NULL)
        return NULL;
    lookup->references = 1;
    lookup->allowlist = *allowlist;
    lookup->fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    error = lookup->fd < 0 ? -errno : 0;
    for (size_t i = 0; error == 0 && i < allowlist->count && started < THREADS_EACH_MAX; i++) {
        if (allowlist->entries[i].error != 0 && (error = add_thread(lookup)) == 0)
            started++;
    }
    if (started > 0)
        return lookup;
    unref(lookup);
    errno = -error;
    return NULL;
}

int lookup_fd(const struct lookup *lookup)
{
    return lookup->fd;
}

bool lookup_collect(struct lookup *lookup, struct allowlist *allowlist)
{
    bool complete = true;

    eventfd_read(lookup->fd, &(eventfd_t){0});
    for (size_t i = 0; i < allowlist->count; i++) {
        if (atomic_load_explicit(&lookup->answered[i], memory_order_acquire))
            allowlist->entries[i] = lookup->allowlist.entries[i];
        else
            complete = false;
    }
    return complete;
}

void lookup_abandon(struct lookup *lookup)
{
    if (lookup == NULL)
        return;
    lookup->next = ALLOWLIST_ENTRIES_MAX;
    unref(lookup);
}
