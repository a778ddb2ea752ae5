/*
 * The descriptors for an event loop: a session's own, and a poller's. Another thread may be using a
 * session while a poller is called with it, so a poller's failures go to the thread's message.
 */
#include "client/core/process.h"
#include "client/core/session.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>

int hf_fd(hf_session *s)
{
    struct owned_fd *event;
    int error;

    if (session_admit(s, GATE_CALLBACK) != HF_OK && (s == NULL || session_is_forked(s)))
        return -1;
    event = &s->readiness.event;
    if (event->descriptor.fd >= 0)
        return event->descriptor.fd;
    process_lock();
    error = ready_open_event_locked(event);
    if (error == 0 && s->readiness.has_result)
        eventfd_write(event->descriptor.fd, 1);
    process_unlock();
    if (error < 0) {
        errno = -error;
        fail(s, HF_SYSTEM,
             "cannot make the session's eventfd (%m): use a poller, which needs one "
             "for any number of sessions, or raise ulimit -n");
    }
    return event->descriptor.fd;
}

hf_status hf_poller_create(hf_poller **out)
{
    hf_poller *p;
    int error;

    if (out == NULL)
        return fail(NULL, HF_INVALID, "out is NULL: pass where to store the poller");
    p = calloc(1, sizeof *p);
    if (p == NULL)
        return fail_memory(NULL);
    list_init(&p->members);
    list_init(&p->ready);
    p->event.descriptor.fd = -1;
    error = process_init();
    if (error == 0) {
        process_lock();
        p->epoch = process_epoch_locked();
        error = ready_open_event_locked(&p->event);
        process_unlock();
    }
    if (error == 0) {
        *out = p;
        return HF_OK;
    }
    free(p);
    errno = -error;
    return error == -ENOMEM ? fail_memory(NULL)
                            : fail(NULL, HF_SYSTEM,
                                   "cannot make a poller (%m): close a descriptor, or raise "
                                   "ulimit -n");
}

void hf_poller_destroy(hf_poller *p)
{
    if (p == NULL)
        return;
    process_lock();
    while (!list_is_empty(&p->members))
        ready_leave_locked(CONTAINER_OF(p->members.next, struct readiness, in_members));
    process_close_locked(&p->event);
    process_unlock();
    free(p);
}

static hf_status admit_locked(const hf_poller *p)
{
    if (p == NULL)
        return fail(NULL, HF_INVALID, "the poller is NULL: pass one from hf_poller_create");
    if (p->epoch != process_epoch_locked())
        return fail(NULL, HF_FORKED,
                    "this poller belongs to the parent process: after fork, call "
                    "hf_poller_destroy on it and hf_poller_create for one of the child's own");
    return HF_OK;
}

static hf_status admit_member_locked(const hf_poller *p, const hf_session *s)
{
    hf_status status = admit_locked(p);

    if (status != HF_OK)
        return status;
    if (s == NULL)
        return fail_no_session();
    return session_is_forked(s) ? fail_forked(NULL) : HF_OK;
}

int hf_poller_fd(hf_poller *p)
{
    int fd;

    process_lock();
    fd = admit_locked(p) == HF_OK ? p->event.descriptor.fd : -1;
    process_unlock();
    return fd;
}

hf_status hf_poller_add(hf_poller *p, hf_session *s, void *data)
{
    hf_status status;

    process_lock();
    status = admit_member_locked(p, s);
    if (status == HF_OK && s->readiness.poller != NULL)
        status =
            fail(NULL, HF_STATE, "the session is in a poller already: call hf_poller_remove first");
    if (status == HF_OK)
        ready_join_locked(&s->readiness, p, data);
    process_unlock();
    return status;
}

hf_status hf_poller_remove(hf_poller *p, hf_session *s)
{
    hf_status status;

    process_lock();
    status = admit_member_locked(p, s);
    if (status == HF_OK && s->readiness.poller != p)
        status = fail(NULL, HF_STATE,
                      "the session is not in this poller: pass the one that it was added to");
    if (status == HF_OK)
        ready_leave_locked(&s->readiness);
    process_unlock();
    return status;
}

size_t hf_poller_ready(hf_poller *p, void **data, size_t capacity)
{
    size_t count = 0;

    process_lock();
    if (admit_locked(p) == HF_OK && data != NULL)
        while (count < capacity && !list_is_empty(&p->ready))
            data[count++] = ready_take_locked(p);
    process_unlock();
    return count;
}
