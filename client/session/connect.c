#include "client/session/connect.h"

#include "client/core/cancellation.h"
#include "client/core/process.h"
#include "client/lock/async.h"
#include "client/owner/owner.h"
#include "client/pool/shrink.h"
#include "client/xid/snapshot.h"
#include "shm/core/death.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

hf_status hf_keep_fd(hf_session *s, int *fd)
{
    hf_status status = session_admit(s, GATE_CALLBACK);

    if (status != HF_OK)
        return status;
    if (fd == NULL)
        return fail(s, HF_INVALID, "fd is NULL: pass where to store the descriptor");
    return daemon_ask(s, MESSAGE_KEEP, 0, fd);
}

/* Takes up the slot that the daemon's answer gives. */
static hf_status join_table_locked(hf_session *s, struct exchange *exchange)
{
    const struct message_head *head = &exchange->answer.head;
    int error;

    if (exchange->fds[1] < 0)
        return exchange_fail(exchange, -EBADMSG);
    descriptor_note(&s->liveness_file, exchange->fds[1]);
    exchange->fds[1] = -1;
    error = process_map_table_locked(s, exchange->fds[0], (uint32_t)head->value);
    if (error == -EPROTONOSUPPORT)
        return fail(NULL, HF_VERSION,
                    "the daemon's table has layout %u, or a feature, that this library (layout "
                    "%d) does not know: install the same release of both",
                    head->layout, TABLE_LAYOUT_VERSION);
    if (error == 0)
        error = process_map_liveness_locked(s);
    if (error == 0)
        error = agent_init(&s->agent, &s->table, (uint32_t)head->value, s->liveness_file.fd);
    s->id = head->session;
    if (error == 0) {
        death_publish_pid(&s->agent);
        RELEASE(s->agent.slot->new_library, s->id); /* pairs with death_awaits_reaping */
    }
    errno = -error;
    if (error == -ENOMEM)
        return fail(NULL, HF_NO_MEMORY,
                    "there is no memory or address space to map the lock table: raise ulimit -v, "
                    "or lower the daemon's max_locks");
    if (error == -EAGAIN)
        return fail(NULL, HF_NO_MEMORY,
                    "after mlockall the process may lock no more memory, and a session needs two "
                    "pages: raise ulimit -l");
    return error == 0 ? HF_OK : fail(NULL, HF_SYSTEM, "cannot map the lock table: %m");
}

static hf_status say_hello(hf_session *s, struct exchange *exchange)
{
    hf_status status = exchange_send(exchange, &s->socket);

    if (status != HF_OK)
        return status;
    process_lock();
    status = exchange_receive_locked(exchange, s->socket.fd);
    if (status == HF_OK)
        status = join_table_locked(s, exchange);
    exchange_close_received(exchange);
    process_unlock();
    return status;
}

/* So that later requests reach the same daemon after a chdir. */
static void remember_path(hf_session *s, const char *path)
{
    char directory[sizeof s->socket_path];
    size_t size = sizeof s->socket_path;

    if (path[0] == '/' || getcwd(directory, size) == NULL ||
        (size_t)snprintf(s->socket_path, size, "%s/%s", directory, path) >= size)
        snprintf(s->socket_path, size, "%s", path);
}

hf_status session_new(struct exchange *hello, hf_session **out)
{
    hf_session *s = calloc(1, sizeof *s);
    hf_status status;
    int error;

    if (s == NULL)
        return fail_memory(NULL);
    error = pool_init(s) ? process_add(s) : -ENOMEM;
    if (error == 0) {
        status = say_hello(s, hello);
        if (status == HF_OK) {
            remember_path(s, hello->path);
            owners_init(s);
            list_init(&s->snapshots.live);
            *out = s;
            return HF_OK;
        }
        error = -errno;
        process_remove(s);
    } else {
        errno = -error;
        status = error == -ENOMEM ? fail_memory(NULL)
                                  : fail(NULL, HF_SYSTEM, "cannot guard against fork: %m");
    }
    cache_deinit(&s->cache);
    free(s);
    errno = -error;
    return status;
}

void hf_disconnect(hf_session *s)
{
    DEFER_CANCELLATION();
    uint32_t live = SLOT_LIVE;
    int saved = errno;

    if (s == NULL || (s->gates & GATE_CALLBACK))
        return;
    process_lock();
    ready_leave_locked(&s->readiness);
    process_unlock();
    async_stop(s);
    owners_deinit(s, session_is_forked(s) ? END_SILENTLY : END_ABORT);
    if (!session_is_forked(s) && !session_is_lost(s)) {
        pool_drain(s);
        /* The last touch of the table, which releases all before it to the reaper. */
        atomic_compare_exchange_strong(&s->agent.slot->state, &live, SLOT_LEFT);
    }
    process_remove(s);
    snapshots_deinit(s);
    holds_deinit(s);
    pool_deinit(s);
    free(s->xids.inner);
    free(s->extension_name);
    free(s);
    errno = saved;
}
