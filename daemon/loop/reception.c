#include "daemon/loop/reception.h"

#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "daemon/base/reply.h"
#include "daemon/loop/admission.h"
#include "daemon/loop/answer.h"
#include "protocol/transport.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum {
    SILENCE_LIMIT_S = 5, /* by then hf_connect has given up */
    SILENT_MAX = 1024,
    SHORTAGE_PAUSE_US = 100000,
};

/* An admitted peer whose request has yet to arrive. */
struct caller {
    struct caller *older, *newer;
    struct reception *reception;
    struct event *event;
    struct peer peer;
    int socket;
};

struct reception {
    struct event_base *base;
    struct event *listening, *resume;
    struct manager *manager;
    struct workers *workers;
    int spare_fd;                   /* given up to refuse a connection when no descriptor is left */
    struct caller *oldest, *newest; /* of the callers that have sent nothing yet */
    size_t silent_count, silent_max;
    struct message message;
};

static void refuse_message(int socket, const struct peer *peer, const struct message *message,
                           int error)
{
    static struct log_limit limit;
    struct problem problem;

    if (error == -EPROTONOSUPPORT)
        problem_set(&problem,
                    "the client speaks protocol version %u and holdfastd " PACKAGE_VERSION
                    " speaks version %d; install matching versions",
                    (unsigned)message->head.version, PROTOCOL_VERSION);
    else if (error == -EMSGSIZE)
        problem_set(&problem, "the request has more than %d bytes of text", MESSAGE_TEXT_MAX);
    else
        problem_set(&problem, "the message is not a holdfast request");
    log_event(&limit, LOG_NOTICE, &(struct log_fields){.event = "bad-message", .pid = peer->pid},
              "refused pid %d: %s", (int)peer->pid, problem.text);
    reply_send(socket, error == -EPROTONOSUPPORT ? MESSAGE_VERSION : MESSAGE_INVALID, "%s",
               problem.text);
}

/* Takes the socket, unless it returns false because nothing has arrived. */
static bool receive(struct reception *reception, int socket, const struct peer *peer)
{
    const struct message *message = &reception->message;
    int error = transport_receive(socket, &reception->message, NULL, 0);

    if (error == -EAGAIN)
        return false;
    if (error == 0 && message->head.type == MESSAGE_QUERY) {
        answer_submit(reception->workers, socket, peer, message);
        return true;
    }
    if (error == 0 && message->head.type < MESSAGE_QUERY) {
        if (manager_accept(reception->manager, socket, peer, message))
            return true;
        reply_shortage(socket, -ENOMEM);
    } else if (error != -ECONNRESET) {
        refuse_message(socket, peer, message, error);
    }
    close(socket);
    return true;
}

/* Stops waiting for a caller. Its request is served if it has arrived, and refused otherwise. */
static void dismiss(struct reception *reception, struct caller *caller)
{
    *(caller->older != NULL ? &caller->older->newer : &reception->oldest) = caller->newer;
    *(caller->newer != NULL ? &caller->newer->older : &reception->newest) = caller->older;
    reception->silent_count--;
    event_free(caller->event);
    if (!receive(reception, caller->socket, &caller->peer)) {
        reply_send(caller->socket, MESSAGE_UNAVAILABLE,
                   "holdfastd stopped waiting for the request; connect again");
        close(caller->socket);
    }
    free(caller);
}

static void on_caller(evutil_socket_t socket, short what, void *arg)
{
    struct caller *caller = arg;

    (void)socket;
    (void)what;
    dismiss(caller->reception, caller);
}

static void await_request(struct reception *reception, int socket, const struct peer *peer)
{
    struct caller *caller = malloc(sizeof *caller);
    struct event *event = event_new(reception->base, socket, EV_READ, on_caller, caller);

    if (caller == NULL || event == NULL ||
        event_add(event, &(struct timeval){.tv_sec = SILENCE_LIMIT_S}) < 0) {
        if (event != NULL)
            event_free(event);
        free(caller);
        reply_shortage(socket, -ENOMEM);
        close(socket);
        return;
    }
    if (reception->silent_count >= reception->silent_max)
        dismiss(reception, reception->oldest);
    *caller =
        (struct caller){.reception = reception, .event = event, .peer = *peer, .socket = socket};
    caller->older = reception->newest;
    *(caller->older != NULL ? &caller->older->newer : &reception->oldest) = caller;
    reception->newest = caller;
    reception->silent_count++;
}

/* A connection that stays in the backlog would make the loop spin. */
static void survive_shortage(struct reception *reception, int listener, int error)
{
    int socket;

    descriptor_close(&reception->spare_fd);
    socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket >= 0) {
        reply_shortage(socket, error);
        close(socket);
    } else if (errno != EAGAIN) {
        event_del(reception->listening);
        event_add(reception->resume, &(struct timeval){.tv_usec = SHORTAGE_PAUSE_US});
    }
    reception->spare_fd = eventfd(0, EFD_CLOEXEC);
}

static void on_resume(evutil_socket_t none, short what, void *arg)
{
    struct reception *reception = arg;

    (void)none;
    (void)what;
    if (reception->spare_fd < 0)
        reception->spare_fd = eventfd(0, EFD_CLOEXEC);
    event_add(reception->listening, NULL);
}

static void on_connection(evutil_socket_t listener, short what, void *arg)
{
    struct reception *reception = arg;
    int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct peer peer;

    (void)what;
    if (socket < 0) {
        if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
            survive_shortage(reception, listener, -errno);
    } else if (!admission_check(socket, &peer)) {
        close(socket);
    } else if (!receive(reception, socket, &peer)) {
        await_request(reception, socket, &peer);
    }
}

struct reception *reception_new(struct event_base *base, int listener, struct manager *manager,
                                struct workers *workers)
{
    struct reception *reception = calloc(1, sizeof *reception);
    struct rlimit limit = {0};

    if (reception == NULL)
        return NULL;
    getrlimit(RLIMIT_NOFILE, &limit);
    reception->base = base;
    reception->manager = manager;
    reception->workers = workers;
    reception->spare_fd = eventfd(0, EFD_CLOEXEC);
    reception->silent_max = limit.rlim_cur / 4 < SILENT_MAX ? limit.rlim_cur / 4 + 1 : SILENT_MAX;
    reception->listening =
        event_new(base, listener, EV_READ | EV_PERSIST, on_connection, reception);
    reception->resume = evtimer_new(base, on_resume, reception);
    if (reception->listening != NULL && reception->resume != NULL &&
        event_add(reception->listening, NULL) == 0)
        return reception;
    reception_free(reception);
    return NULL;
}

void reception_free(struct reception *reception)
{
    struct caller *next;

    if (reception == NULL)
        return;
    for (struct caller *caller = reception->oldest; caller != NULL; caller = next) {
        next = caller->newer;
        event_free(caller->event);
        close(caller->socket);
        free(caller);
    }
    if (reception->listening != NULL)
        event_free(reception->listening);
    if (reception->resume != NULL)
        event_free(reception->resume);
    descriptor_close(&reception->spare_fd);
    free(reception);
}
