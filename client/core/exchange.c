#include "client/core/exchange.h"

#include "client/core/cancellation.h"
#include "client/core/process.h"
#include "protocol/transport.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct exchange *exchange_new(hf_session *session, const char *path, enum message_type type)
{
    struct exchange *exchange = calloc(1, sizeof *exchange);

    if (exchange != NULL) {
        exchange->session = session;
        exchange->path = path;
        exchange->deadline_ns = transport_deadline(DAEMON_TIMEOUT_MS);
        exchange->request = message_head_for(type);
        exchange->request.layout = TABLE_LAYOUT_VERSION;
        exchange->socket.descriptor.fd = exchange->fds[0] = exchange->fds[1] = -1;
    }
    return exchange;
}

hf_status exchange_fail(struct exchange *exchange, int error)
{
    hf_session *s = exchange->session;
    char path[512];

    text_escape(path, sizeof path, exchange->path, strlen(exchange->path));
    exchange->transport_error = error;
    errno = -error;
    switch (-error) {
    case EINVAL:
    case ENAMETOOLONG:
        return fail(s, HF_INVALID, "\"%s\" is not a socket's path: it must have 1 to 107 bytes",
                    path);
    case EACCES:
    case EPERM:
        return fail(s, HF_DENIED,
                    "this user may not open %s: join the daemon's group, or mend the permissions "
                    "of the socket and its directories",
                    path);
    case ENOMEM:
        return fail_memory(s);
    case EMFILE:
    case ENFILE:
        return fail(s, HF_SYSTEM, "cannot talk to the daemon (%m): close some, or raise ulimit -n");
    case TRANSPORT_DESCRIPTOR_REFUSED:
        errno = EACCES;
        return fail(s, HF_SYSTEM,
                    "the kernel withheld a descriptor that the daemon at %s sent: let this program "
                    "use the daemon's files in the policy of the security module (SELinux or "
                    "AppArmor), whose audit log has the denial",
                    path);
    case EPROTONOSUPPORT:
        return fail(s, HF_VERSION,
                    "the daemon at %s speaks protocol %u and this library %d: install the same "
                    "release of both",
                    path, exchange->answer.head.version, PROTOCOL_VERSION);
    default:
        return fail(s, HF_UNAVAILABLE,
                    "no holdfast daemon answers at %s (%m): start holdfastd, or set "
                    "HOLDFAST_SOCKET to its socket. Without an administrator, run holdfastd --user "
                    "and export HOLDFAST_SOCKET=$XDG_RUNTIME_DIR/holdfast/socket",
                    path);
    }
}

static hf_status status_of_answer(struct exchange *exchange)
{
    const struct message *answer = &exchange->answer;
    uint32_t status = answer->head.status;

    if (answer->head.type != MESSAGE_RESULT)
        return exchange_fail(exchange, -EBADMSG);
    if (status == MESSAGE_OK)
        return HF_OK;
    errno = EPROTO;
    return fail(exchange->session, status >= HF_INVALID && status < HF_SYSTEM ? status : HF_SYSTEM,
                "%s", answer->text);
}

static int send_request(const struct exchange *exchange, int fd)
{
    int error = transport_connect(fd, exchange->path, exchange->deadline_ns);

    if (error < 0)
        return error;
    /* The daemon may have refused and closed already, and its reason is then waiting. */
    error = transport_send(fd, &exchange->request, exchange->text, NULL, 0);
    if (error < 0 && error != -EPIPE && error != -ECONNRESET)
        return error;
    return transport_wait(fd, POLLIN, exchange->deadline_ns);
}

hf_status exchange_send(struct exchange *exchange)
{
    int error;

    process_lock();
    error = process_open_locked(&exchange->socket, transport_socket);
    process_unlock();
    exchange->transport_error = 0;
    if (error == 0)
        error = send_request(exchange, exchange->socket.descriptor.fd);
    return error < 0 ? exchange_fail(exchange, error) : HF_OK;
}

void exchange_close(struct exchange *exchange)
{
    int saved = errno;

    process_lock();
    process_close_locked(&exchange->socket);
    process_unlock();
    errno = saved;
}

hf_status exchange_receive_locked(struct exchange *exchange)
{
    int error = process_reserve_standard_fds_locked();

    if (error == 0)
        error = transport_receive(exchange->socket.descriptor.fd, &exchange->answer, exchange->fds,
                                  MESSAGE_FDS_MAX);
    return error < 0 ? exchange_fail(exchange, error) : status_of_answer(exchange);
}

void exchange_close_received(struct exchange *exchange)
{
    for (size_t i = 0; i < MESSAGE_FDS_MAX; i++) {
        if (exchange->fds[i] >= 0)
            close(exchange->fds[i]);
        exchange->fds[i] = -1;
    }
}

/* Receives the answer. If fd is not NULL, it gets the descriptor that must come with it. */
static hf_status receive_answer(struct exchange *exchange, int *fd)
{
    hf_status status;

    process_lock();
    status = exchange_receive_locked(exchange);
    if (status == HF_OK && fd != NULL && exchange->fds[0] < 0) {
        status = exchange_fail(exchange, -EBADMSG);
    } else if (status == HF_OK && fd != NULL) {
        *fd = exchange->fds[0];
        exchange->fds[0] = -1;
    }
    exchange_close_received(exchange);
    process_unlock();
    return status;
}

hf_status daemon_ask(hf_session *s, enum message_type type, uint64_t value, int *fd)
{
    DEFER_CANCELLATION();
    struct exchange *exchange = exchange_new(s, s->socket_path, type);
    hf_status status;

    if (exchange == NULL)
        return fail_memory(s);
    exchange->request.table = s->table.id;
    exchange->request.session = s->id;
    exchange->request.value = value;
    status = exchange_send(exchange);
    if (status == HF_OK)
        status = receive_answer(exchange, fd);
    exchange_close(exchange);
    free(exchange);
    return status;
}
