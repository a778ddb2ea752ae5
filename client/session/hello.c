#include "client/session/hello.h"

#include "client/core/process.h"
#include "shm/core/death.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* So that later requests reach the same daemon after a chdir. */
static void remember_path(hf_session *s, const char *path)
{
    char directory[sizeof s->socket_path];
    size_t size = sizeof s->socket_path;

    if (path[0] == '/' || getcwd(directory, size) == NULL ||
        (size_t)snprintf(s->socket_path, size, "%s/%s", directory, path) >= size)
        snprintf(s->socket_path, size, "%s", path);
}

static hf_status fail_mapping(const struct message_head *answer, int error)
{
    errno = -error;
    if (error == -EPROTONOSUPPORT)
        return fail(NULL, HF_VERSION,
                    "the daemon's table has layout %u, or a feature, that this library (layout "
                    "%d) does not know: install the same release of both",
                    answer->layout, TABLE_LAYOUT_VERSION);
    if (error == -ENOMEM)
        return fail(NULL, HF_NO_MEMORY,
                    "there is no memory or address space to map the lock table: raise ulimit -v, "
                    "or lower the daemon's max_locks");
    if (error == -EAGAIN)
        return fail(NULL, HF_NO_MEMORY,
                    "after mlockall the process may lock no more memory, and a session needs two "
                    "pages: raise ulimit -l");
    return fail(NULL, HF_SYSTEM, "cannot map the lock table: %m");
}

/* Sets s->connection as the answer says: to the one that was offered, or to a new one. */
static hf_status take_connection_locked(hf_session *s, struct exchange *exchange,
                                        struct connection *offered)
{
    const struct message_head *answer = &exchange->answer.head;
    int liveness_fd = exchange->fds[1];
    int error;

    if (offered != NULL && (answer->value & WELCOME_SIBLING)) {
        s->connection = offered;
        if (answer->value & WELCOME_KEEP_SOCKET)
            process_move_locked(&offered->socket, &exchange->socket);
        return HF_OK;
    }
    if (liveness_fd < 0)
        return exchange_fail(exchange, -EBADMSG);
    exchange->fds[1] = -1;
    error = connection_new_locked(s->socket_path,
                                  sibling_group_of(answer->session, (uint32_t)answer->value),
                                  exchange->fds[0], liveness_fd, &s->connection);
    if (error < 0)
        return fail_mapping(answer, error);
    process_move_locked(&s->connection->socket, &exchange->socket);
    return HF_OK;
}

static int take_slot_locked(hf_session *s, const struct message_head *answer)
{
    const struct connection *connection = s->connection;
    uint32_t slot = (uint32_t)answer->value;
    int error;

    table_reach_slot(connection->table, slot);
    s->table = *connection->table;
    s->liveness = connection->liveness;
    s->id = answer->session;
    error = agent_init(&s->agent, &s->table, slot, connection->liveness_file.descriptor.fd);
    if (error < 0)
        return error;
    death_publish_pid(&s->agent);
    slot_note_new_library(s->agent.slot, connection->sibling_group);
    return 0;
}

static hf_status receive_slot(hf_session *s, struct exchange *exchange, struct connection *offered)
{
    hf_status status;
    int error;

    process_lock();
    status = exchange_receive_locked(exchange);
    if (status == HF_OK)
        status = take_connection_locked(s, exchange, offered);
    error = s->connection != NULL ? take_slot_locked(s, &exchange->answer.head) : 0;
    exchange_close_received(exchange);
    process_unlock();
    return error < 0 ? fail_mapping(&exchange->answer.head, error) : status;
}

/*
 * Gives up a drawn id. The daemon may have admitted it, and been killed or too late with its
 * answer. A daemon that misses MESSAGE_LEFT learns of that only from the slot, since it asks the
 * kernel about just one of the siblings. While the byte is locked, the slot cannot pass to another
 * session.
 */
static void withdraw(struct connection *offered, uint64_t drawn, bool may_be_admitted)
{
    uint32_t slot = may_be_admitted ? slot_find(offered->table, drawn) : 0;
    uint32_t live = SLOT_LIVE;

    if (slot != 0)
        atomic_compare_exchange_strong(&offered->table->slots[slot].state, &live, SLOT_LEFT);
    connection_leave(offered, drawn, slot);
}

/*
 * One MESSAGE_HELLO. It takes over the caller's use of offered, which may be NULL.
 *
 * A further session draws its own id, so that it can lock its byte before the daemon gives it a
 * slot. A daemon that has another table by now, or is of release 0.1, ignores the offer and answers
 * as it does to a first session.
 */
static hf_status ask(hf_session *s, struct hello *hello, struct connection *offered)
{
    struct exchange *exchange = hello->exchange;
    uint64_t drawn = offered != NULL ? connection_draw_session(offered) : 0;
    hf_status status;

    exchange->request.value = hello->flags | (drawn != 0 ? HELLO_SIBLING : 0);
    exchange->request.table = drawn != 0 ? offered->table->id : 0;
    exchange->request.session = drawn;
    hello->text.details.sibling_group = drawn != 0 ? offered->sibling_group : 0;
    status = exchange_send(exchange);
    if (status == HF_OK)
        status = receive_slot(s, exchange, offered);
    /* First, so that a daemon which has yet to admit the session will find that nobody waits. */
    exchange_close(exchange);
    if (offered != NULL && (status != HF_OK || s->connection != offered))
        withdraw(offered, drawn,
                 status != HF_OK && drawn != 0 &&
                     GET(offered->liveness->retired) == TABLE_IN_SERVICE);
    if (status != HF_OK && s->connection != offered)
        connection_unref(s->connection);
    if (status != HF_OK)
        s->connection = NULL;
    return status;
}

hf_status hello_admit(hf_session *s, struct hello *hello)
{
    const struct message_head *answer = &hello->exchange->answer.head;
    struct connection *older;
    hf_status status;

    remember_path(s, hello->exchange->path);
    status = ask(s, hello, connection_share(s->socket_path));
    /* Another thread was opening the first session too, or the daemon has a second path. */
    if (status == HF_OK && (answer->value & WELCOME_RELEASE_0_2) &&
        !(answer->value & WELCOME_SIBLING) &&
        (older = connection_share_older(s->connection)) != NULL) {
        hello_leave(s);
        status = ask(s, hello, older);
    }
    if (status == HF_OK && (hello->flags & HELLO_NESTED) &&
        !(answer->value & WELCOME_RELEASE_0_2)) {
        hello_leave(s);
        return fail(NULL, HF_VERSION,
                    "the daemon is of release 0.1, which has no nested sessions: upgrade "
                    "holdfastd, or leave parent NULL");
    }
    return status;
}

void hello_leave(hf_session *s)
{
    uint32_t live = SLOT_LIVE;

    if (session_is_forked(s)) {
        connection_unref(s->connection);
    } else {
        /* This releases all that the session did in the table to its reaper. */
        if (!session_is_lost(s))
            atomic_compare_exchange_strong(&s->agent.slot->state, &live, SLOT_LEFT);
        connection_leave(s->connection, s->id, s->agent.index);
    }
    s->connection = NULL;
}
