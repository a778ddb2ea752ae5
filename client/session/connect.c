#include "client/session/connect.h"

#include "client/core/cancellation.h"
#include "client/core/process.h"
#include "client/lock/async.h"
#include "client/owner/owner.h"
#include "client/pool/shrink.h"
#include "client/session/handle.h"
#include "client/xid/snapshot.h"

#include <errno.h>
#include <stdlib.h>

/*
 * Guarded by process_lock. A program may exit with sessions open, and must do so for hf_keep_fd to
 * have an effect. This list keeps leak checkers from reporting them.
 */
static struct link open_sessions = {&open_sessions, &open_sessions};

hf_status hf_keep_fd(hf_session *s, int *fd)
{
    hf_status status = session_admit(s, GATE_CALLBACK);

    if (status != HF_OK)
        return status;
    if (fd == NULL)
        return fail(s, HF_INVALID, "fd is NULL: pass where to store the descriptor");
    return daemon_ask(s, MESSAGE_KEEP, 0, fd);
}

hf_status session_new(struct hello *hello, hf_session **out)
{
    int error = process_init();
    hf_status status;
    hf_session *s;

    errno = -error;
    if (error < 0 && error != -ENOMEM)
        return fail(NULL, HF_SYSTEM, "cannot guard against fork: %m");
    s = error == 0 ? calloc(1, sizeof *s) : NULL;
    if (s == NULL)
        return fail_memory(NULL);
    s->process_epoch = process_epoch_word();
    s->epoch = s->open_epoch = GET(*s->process_epoch);
    status = pool_init(s) ? hello_admit(s, hello) : fail_memory(NULL);
    if (status != HF_OK) {
        error = errno;
        cache_deinit(&s->cache);
        free(s);
        errno = error;
        return status;
    }
    s->readiness.event.descriptor.fd = -1;
    s->readiness.event.witness = &s->connection->socket.descriptor;
    handle_init(s);
    owners_init(s);
    list_init(&s->snapshots.live);
    process_lock();
    list_push(&open_sessions, &s->in_process);
    process_unlock();
    *out = s;
    return HF_OK;
}

void hf_disconnect(hf_session *s)
{
    DEFER_CANCELLATION();
    int saved = errno;

    if (s == NULL || (s->gates & GATE_CALLBACK))
        return;
    process_lock();
    list_remove(&s->in_process);
    ready_leave_locked(&s->readiness);
    process_close_locked(&s->readiness.event);
    process_unlock();
    async_stop(s);
    owners_deinit(s, session_is_forked(s) ? END_SILENTLY : END_ABORT);
    if (!session_is_forked(s) && !session_is_lost(s))
        pool_drain(s);
    hello_leave(s);
    snapshots_deinit(s);
    holds_deinit(s);
    pool_deinit(s);
    free(s->xids.inner);
    free(s->extension_name);
    free(s->attempt);
    failure_deinit(&s->failure);
    free(s);
    errno = saved;
}
