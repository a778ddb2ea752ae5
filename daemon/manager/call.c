#include "daemon/manager/call.h"

#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "daemon/base/reply.h"
#include "daemon/files/liveness_file.h"
#include "daemon/manager/service.h"
#include "protocol/transport.h"
#include "shm/lock/nest.h"
#include "shm/recovery/trim.h"
#include "shm/xid/horizon.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

struct call *call_new(int socket, const struct peer *peer, const struct message *message)
{
    struct call *call = malloc(sizeof *call);
    size_t length = message->head.text_length;

    if (call == NULL)
        return NULL;
    *call = (struct call){.socket = socket, .peer = *peer, .head = message->head};
    memcpy(call->label, message->text, strnlen(message->text, LABEL_SIZE - 1));
    if (length >= sizeof call->details)
        memcpy(&call->details, message->text + length - sizeof call->details, sizeof call->details);
    return call;
}

void call_free(struct call *call)
{
    descriptor_close(&call->socket);
    free(call);
}

/* A description that locks a byte, or -1 after a reply or the table's retirement. */
static int lock_byte(const struct call *call, const struct service *service, uint32_t slot,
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
        reply_shortage(call->socket, fd);
        *replied = true;
    }
    return -1;
}

static bool send_result(const struct call *call, const struct message_head *head, const int *fds,
                        size_t fd_count)
{
    int error = transport_send(call->socket, head, NULL, fds, fd_count);

    if (error < 0 && error != -EPIPE && error != -ECONNRESET)
        reply_shortage(call->socket, error);
    return error == 0;
}

static void refuse_full(const struct call *call, const struct service *service)
{
    static struct log_limit limit;
    struct problem problem;

    problem_set(&problem,
                "all %" PRIu32 " sessions are in use; disconnect some, or raise max_sessions",
                service->table->geometry.max_sessions);
    log_event(&limit, LOG_WARNING, &(struct log_fields){.event = "full", .pid = call->peer.pid},
              "refused pid %d: %s", (int)call->peer.pid, problem.text);
    reply_send(call->socket, MESSAGE_FULL, "%s", problem.text);
}

/* The slot of the parent that a hello names, or 0 after a reply. */
static uint32_t find_parent(const struct call *call, const struct service *service)
{
    uint64_t parent = call->details.parent_session;
    enum nest_result result;
    uint32_t slot = 0;

    if (call->details.parent_table != service->table->id) {
        reply_send(call->socket, MESSAGE_STATE,
                   "the parent, session %" PRIu64 ", belongs to another daemon or to an earlier "
                   "table; connect to its daemon, or open a session without a parent",
                   parent);
        return 0;
    }
    result = nest_find_parent(&service->agents[AGENT_MANAGER], parent, &slot);
    if (result == NEST_PARENT_ENDED)
        reply_send(call->socket, MESSAGE_STATE,
                   "the parent, session %" PRIu64 ", has ended; open a session without a parent",
                   parent);
    else if (result == NEST_TOO_DEEP)
        reply_send(call->socket, MESSAGE_FULL,
                   "sessions nest %d deep at most; name an ancestor of session %" PRIu64
                   " as the parent",
                   NEST_DEPTH_MAX, parent);
    return result == NEST_OK ? slot : 0;
}

/* Gives a session whose byte is locked a slot, from first on. 0 after a reply or a retirement. */
static uint32_t admit(const struct call *call, struct service *service, const struct identity *who,
                      uint32_t first, bool *replied)
{
    uint32_t slot = slot_admit(service->table, who, first != 0 ? first : FIRST_CLIENT_SLOT);
    struct identity other;

    *replied = true;
    if (slot == 0 && registry_count(service->registry) >= service->table->geometry.max_sessions) {
        refuse_full(call, service);
        return 0;
    }
    if (slot == 0 || registry_get(service->registry, slot, &other) ||
        table_is_retired(service->table)) {
        table_retire(service->table, RETIRED_INCONSISTENT);
        *replied = false;
        return 0;
    }
    if (registry_add(service->registry, slot, who) < 0) {
        slot_free(service->table, slot);
        reply_shortage(call->socket, -ENOMEM);
        return 0;
    }
    return slot;
}

/* Answers an admitted session, and hands it to the reaper. liveness_fd is -1 for a sibling. */
static void welcome(struct call *call, struct service *service, uint32_t slot,
                    const struct identity *who, int liveness_fd)
{
    struct message_head head = reply_head(MESSAGE_OK);
    bool is_sibling = liveness_fd < 0;
    bool needs_socket;

    head.table = service->table->id;
    head.session = who->session;
    head.value = slot;
    if (call->head.value & HELLO_RELEASE_0_2) {
        slot_note_new_library(&service->table->slots[slot],
                              is_sibling ? call->details.sibling_group
                                         : sibling_group_of(who->session, slot));
        head.value |= WELCOME_RELEASE_0_2;
    } else {
        trim_disable_warm(service->table);
    }
    /* If the peer does not get the answer, its session ends like any other. */
    if (is_sibling) {
        needs_socket = reaper_watch(service->reaper, slot, who);
        head.value |= WELCOME_SIBLING | (needs_socket ? WELCOME_KEEP_SOCKET : 0);
        if (!send_result(call, &head, NULL, 0))
            reaper_suspect(service->reaper, slot);
    } else {
        send_result(call, &head, (int[]){service->storage->table_fd, liveness_fd}, 2);
        needs_socket = reaper_watch(service->reaper, slot, who);
    }
    if (needs_socket)
        reaper_connect(service->reaper, slot, descriptor_take(&call->socket));
}

/* Whether the peer has drawn an id in this very table, and locked its byte. */
static bool has_own_byte(const struct call *call, struct service *service)
{
    const uint64_t flags = HELLO_RELEASE_0_2 | HELLO_SIBLING;

    return (call->head.value & flags) == flags && call->head.table == service->table->id &&
           service_accept_session(service, call->head.session);
}

static bool serve_hello(struct call *call, struct service *service)
{
    struct identity who = {.state = SLOT_LIVE,
                           .pid = call->peer.pid,
                           .uid = call->peer.uid,
                           .connected_s = time(NULL)};
    CLOSED_ON_RETURN int liveness_fd = -1;
    uint32_t slot = registry_lowest_free(service->registry);
    uint32_t parent = 0;
    bool replied;

    if (call->head.layout != TABLE_LAYOUT_VERSION) {
        reply_send(call->socket, MESSAGE_VERSION,
                   "this libholdfast uses table layout %" PRIu32 " and holdfastd " PACKAGE_VERSION
                   " uses layout %d; install matching versions",
                   call->head.layout, TABLE_LAYOUT_VERSION);
        return true;
    }
    if ((call->head.value & HELLO_NESTED) && (parent = find_parent(call, service)) == 0)
        return true;
    memcpy(who.label, call->label, sizeof who.label);
    if (has_own_byte(call, service)) {
        who.session = call->head.session;
    } else {
        who.session = service_next_session(service);
        liveness_fd = lock_byte(call, service, slot, who.session, LIVENESS_RUNS, &replied);
        if (liveness_fd < 0)
            return replied;
    }
    slot = admit(call, service, &who, slot, &replied);
    if (slot == 0)
        return replied;
    if (parent != 0)
        nest_tie(service->table, slot, parent, call->head.value & HELLO_DETACHED);
    welcome(call, service, slot, &who, liveness_fd);
    return true;
}

/* The slot of the session that a call speaks for, or 0 after a reply. */
static uint32_t find_session(const struct call *call, const struct service *service)
{
    struct identity who;
    uint32_t slot = 0;

    if (call->head.table == service->table->id)
        slot = registry_find(service->registry, call->head.session, &who);
    if (slot == 0 || !reaper_sees_alive(service->reaper, slot)) {
        reply_send(call->socket, MESSAGE_LOST,
                   "session %" PRIu64 " is not in this daemon's table; disconnect it",
                   call->head.session);
        return 0;
    }
    if (who.uid != call->peer.uid) {
        reply_send(call->socket, MESSAGE_DENIED,
                   "session %" PRIu64 " was opened by uid %" PRIu32 ", and this process has uid "
                   "%u; make the call before changing user",
                   who.session, who.uid, (unsigned)call->peer.uid);
        return 0;
    }
    return slot;
}

static bool serve_keep(const struct call *call, struct service *service)
{
    struct message_head head = reply_head(MESSAGE_OK);
    uint32_t slot = find_session(call, service);
    CLOSED_ON_RETURN int fd = -1;
    bool replied;

    if (slot == 0)
        return true;
    fd = lock_byte(call, service, slot, call->head.session, LIVENESS_KEEPS, &replied);
    if (fd < 0)
        return replied;
    reaper_expect_keep(service->reaper, slot);
    send_result(call, &head, &fd, 1);
    return true;
}

static void serve_advance(const struct call *call, struct service *service)
{
    uint64_t least = call->head.value;
    struct problem problem;

    if (find_session(call, service) == 0)
        return;
    /* Leaves as many ids again for this table and all later ones. */
    if (least > XID_LIMIT / 2) {
        reply_send(call->socket, MESSAGE_INVALID,
                   "transaction ids can be advanced to %" PRIu64 " at most", XID_LIMIT / 2);
        return;
    }
    if (!storage_reserve_xids(service->storage, least, &problem)) {
        reply_send(call->socket, MESSAGE_FULL, "%s", problem.text);
        return;
    }
    switch (xid_jump(&service->agents[AGENT_MANAGER], least)) {
    case JUMP_DONE:
        reply_send(call->socket, MESSAGE_OK, "%s", "");
        break;
    case JUMP_IN_USE:
        reply_send(call->socket, MESSAGE_STATE,
                   "transaction ids cannot jump that far while one is running or a snapshot is "
                   "open; end those, and try again");
        break;
    case JUMP_NO_ROOM:
        reply_send(call->socket, MESSAGE_FULL, "the file system of %s is full; make room there",
                   SHOWN(service->storage->runtime.path));
        break;
    }
}

bool call_must_wait(const struct call *call, const struct service *service)
{
    return call->head.type == MESSAGE_HELLO &&
           registry_count(service->registry) >= service->table->geometry.max_sessions &&
           reaper_may_free_slot(service->reaper);
}

bool call_serve(struct call *call, struct service *service)
{
    if (call->head.type == MESSAGE_HELLO)
        return serve_hello(call, service);
    if (call->head.type == MESSAGE_KEEP)
        return serve_keep(call, service);
    serve_advance(call, service);
    return true;
}

void call_refuse(const struct call *call, const char *outage)
{
    bool has_session = call->head.type != MESSAGE_HELLO;

    reply_send(call->socket, has_session ? MESSAGE_LOST : MESSAGE_UNAVAILABLE, "%s", outage);
}
