#include "daemon/manager/request.h"

#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "daemon/base/reply.h"
#include "daemon/files/liveness_file.h"
#include "daemon/manager/service.h"
#include "protocol/transport.h"
#include "shm/recovery/trim.h"
#include "shm/xid/horizon.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

struct request *request_new(int socket, const struct peer *peer, const struct message *message)
{
    struct request *request = malloc(sizeof *request);

    if (request == NULL)
        return NULL;
    *request = (struct request){.socket = socket, .peer = *peer, .head = message->head};
    memcpy(request->label, message->text, strnlen(message->text, LABEL_SIZE - 1));
    return request;
}

void request_free(struct request *request)
{
    descriptor_close(&request->socket);
    free(request);
}

/* A description that locks a byte, or -1 after a reply or the table's retirement. */
static int lock_byte(const struct request *request, const struct service *service, uint32_t slot,
                     uint64_t session, enum liveness_byte byte, bool *replied)
{
    const struct storage *storage = service->storage;
    int fd = liveness_file_lock(&storage->state, storage->liveness_fd, slot, session, byte);

    *replied = false;
    if (fd >= 0)
        return fd;
    if (fd == -ENOENT) {
        table_retire(service->table, RETIRED_FILE_LOST);
    } else {
        reply_shortage(request->socket, fd);
        *replied = true;
    }
    return -1;
}

static void send_result(const struct request *request, const struct message_head *head,
                        const int *fds, size_t fd_count)
{
    int error = transport_send(request->socket, head, NULL, fds, fd_count);

    if (error < 0 && error != -EPIPE && error != -ECONNRESET)
        reply_shortage(request->socket, error);
}

static void refuse_full(const struct request *request, const struct service *service)
{
    static struct log_limit limit;
    struct problem problem;

    problem_set(&problem,
                "all %" PRIu32 " sessions are in use; disconnect some, or raise max_sessions",
                service->table->geometry.max_sessions);
    log_event(&limit, LOG_WARNING, &(struct log_fields){.event = "full", .pid = request->peer.pid},
              "refused pid %d: %s", (int)request->peer.pid, problem.text);
    reply_send(request->socket, MESSAGE_FULL, "%s", problem.text);
}

static bool serve_hello(struct request *request, struct service *service)
{
    struct identity who = {.state = SLOT_LIVE,
                           .pid = request->peer.pid,
                           .uid = request->peer.uid,
                           .connected_s = time(NULL)};
    struct message_head head = reply_head(MESSAGE_OK);
    CLOSED_ON_RETURN int liveness_fd = -1;
    struct identity other;
    uint32_t slot = registry_lowest_free(service->registry);
    bool replied;

    if (request->head.layout != TABLE_LAYOUT_VERSION) {
        reply_send(request->socket, MESSAGE_VERSION,
                   "this libholdfast uses table layout %" PRIu32 " and holdfastd " PACKAGE_VERSION
                   " uses layout %d; install matching versions",
                   request->head.layout, TABLE_LAYOUT_VERSION);
        return true;
    }
    memcpy(who.label, request->label, sizeof who.label);
    who.session = service_next_session(service);
    liveness_fd = lock_byte(request, service, slot, who.session, LIVENESS_RUNS, &replied);
    if (liveness_fd < 0)
        return replied;
    slot = slot_admit(service->table, &who, slot != 0 ? slot : FIRST_CLIENT_SLOT);
    if (slot == 0 && registry_count(service->registry) >= service->table->geometry.max_sessions) {
        refuse_full(request, service);
        return true;
    }
    if (slot == 0 || registry_get(service->registry, slot, &other) ||
        table_is_retired(service->table)) {
        table_retire(service->table, RETIRED_INCONSISTENT);
        return false;
    }
    if (registry_add(service->registry, slot, &who) < 0) {
        slot_free(service->table, slot);
        reply_shortage(request->socket, -ENOMEM);
        return true;
    }
    if (request->head.value & HELLO_RELEASE_0_2)
        SET(service->table->slots[slot].new_library, who.session);
    else
        trim_disable_warm(service->table);
    head.table = service->table->id;
    head.session = who.session;
    head.value = slot;
    send_result(request, &head, (int[]){service->storage->table_fd, liveness_fd}, 2);
    /* If the peer did not get the descriptor, its session ends like any other. */
    reaper_watch(service->reaper, slot, &who, descriptor_take(&request->socket));
    return true;
}

/* The slot of the session that a request speaks for, or 0 after a reply. */
static uint32_t find_session(const struct request *request, const struct service *service)
{
    struct identity who;
    uint32_t slot = 0;

    if (request->head.table == service->table->id)
        slot = registry_find(service->registry, request->head.session, &who);
    if (slot == 0 || !reaper_sees_alive(service->reaper, slot)) {
        reply_send(request->socket, MESSAGE_LOST,
                   "session %" PRIu64 " is not in this daemon's table; disconnect it",
                   request->head.session);
        return 0;
    }
    if (who.uid != request->peer.uid) {
        reply_send(request->socket, MESSAGE_DENIED,
                   "session %" PRIu64 " was opened by uid %" PRIu32 ", and this process has uid "
                   "%u; make the call before changing user",
                   who.session, who.uid, (unsigned)request->peer.uid);
        return 0;
    }
    return slot;
}

static bool serve_keep(const struct request *request, struct service *service)
{
    struct message_head head = reply_head(MESSAGE_OK);
    uint32_t slot = find_session(request, service);
    CLOSED_ON_RETURN int fd = -1;
    bool replied;

    if (slot == 0)
        return true;
    fd = lock_byte(request, service, slot, request->head.session, LIVENESS_KEEPS, &replied);
    if (fd < 0)
        return replied;
    reaper_expect_keep(service->reaper, slot);
    send_result(request, &head, &fd, 1);
    return true;
}

static void serve_advance(const struct request *request, struct service *service)
{
    uint64_t least = request->head.value;
    struct problem problem;

    if (find_session(request, service) == 0)
        return;
    /* Leaves as many ids again for this table and all later ones. */
    if (least > XID_LIMIT / 2) {
        reply_send(request->socket, MESSAGE_INVALID,
                   "transaction ids can be advanced to %" PRIu64 " at most", XID_LIMIT / 2);
        return;
    }
    if (!storage_reserve_xids(service->storage, least, &problem)) {
        reply_send(request->socket, MESSAGE_FULL, "%s", problem.text);
        return;
    }
    switch (xid_jump(&service->agents[AGENT_MANAGER], least)) {
    case JUMP_DONE:
        reply_send(request->socket, MESSAGE_OK, "%s", "");
        break;
    case JUMP_IN_USE:
        reply_send(request->socket, MESSAGE_STATE,
                   "transaction ids cannot jump that far while one is running or a snapshot is "
                   "open; end those, and try again");
        break;
    case JUMP_NO_ROOM:
        reply_send(request->socket, MESSAGE_FULL, "the file system of %s is full; make room there",
                   SHOWN(service->storage->runtime.path));
        break;
    }
}

bool request_must_wait(const struct request *request, const struct service *service)
{
    return request->head.type == MESSAGE_HELLO &&
           registry_count(service->registry) >= service->table->geometry.max_sessions &&
           reaper_may_free_slot(service->reaper);
}

bool request_serve(struct request *request, struct service *service)
{
    if (request->head.type == MESSAGE_HELLO)
        return serve_hello(request, service);
    if (request->head.type == MESSAGE_KEEP)
        return serve_keep(request, service);
    serve_advance(request, service);
    return true;
}

void request_refuse(const struct request *request, const char *outage)
{
    bool has_session = request->head.type != MESSAGE_HELLO;

    reply_send(request->socket, has_session ? MESSAGE_LOST : MESSAGE_UNAVAILABLE, "%s", outage);
}
