/* An operator's commands. */
#include "common/clock.h"
#include "common/text.h"
#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "daemon/jobs/workers.h"
#include "daemon/report/commands.h"
#include "daemon/report/table.h"
#include "shm/core/liveness.h"
#include "shm/lock/mark.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define LATCH_TIMEOUT_NS SECOND_NS

void query_cancel(struct query *query)
{
    static struct log_limit limit;
    struct identity client;
    struct wait wait;
    uint32_t slot = client_find(query, &client);
    uid_t caller = query->peer->uid;

    if (slot == 0)
        return;
    if (caller != 0 && caller != client.uid) {
        query_fail(query, MESSAGE_STATE,
                   "session %" PRIu64 " belongs to uid %u; only that user or root may cancel it",
                   client.session, client.uid);
    } else if (!wait_read(query->table, slot, &wait) || wait.session != client.session) {
        query_fail(query, MESSAGE_STATE,
                   "session %" PRIu64 " is not waiting, so there is nothing to cancel",
                   client.session);
    } else {
        wait_cancel(query->table, &wait);
        log_event(
            &limit, LOG_NOTICE,
            &(struct log_fields){.event = "cancel", .session = wait.session, .pid = client.pid},
            "uid %u canceled the wait of session %" PRIu64 " (pid %d)", caller, wait.session,
            client.pid);
    }
}

/* Those that end with this one, if its process dies. */
static uint32_t count_other_sessions(const struct query *query, const struct identity *client)
{
    uint32_t count = 0;

    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(query->table); slot++) {
        struct identity other;

        count += client_read(query, slot, &other) && other.state == SLOT_LIVE &&
                 other.pid == client->pid && other.session != client->session;
    }
    return count;
}

void query_process(struct query *query)
{
    const struct agent *agent = query->context->agent;
    struct output *out = &query->out;
    struct identity client;
    struct stat namespace;

    if (client_find(query, &client) == 0)
        return;
    if (client.state != SLOT_LIVE || liveness_is_dead(agent, client.session)) {
        query_fail(query, MESSAGE_STATE,
                   "the program of session %" PRIu64 " (pid %d) has exited or called exec. Its "
                   "locks last while a process has its descriptor from hf_keep_fd, as the command "
                   "of 'holdfast run' does: end the processes that 'holdfast sessions' names",
                   client.session, client.pid);
        return;
    }
    put_open(out, NULL, '{');
    put_client(out, client.session, client.pid, client.label);
    put_number(out, "other_sessions", count_other_sessions(query, &client));
    put_number(out, "namespace", stat("/proc/self/ns/pid", &namespace) == 0 ? namespace.st_ino : 0);
    /* For a session from before this daemon, the pid comes from the table, which any client can
     * write. So the tool must check that the process maps the liveness file. */
    put_nonzero(out, "must_map",
                client.connected_s <= query->context->started_s ? agent->liveness.inode : 0);
    put_close(out, '}');
}

void query_liveness(struct query *query)
{
    CLOSED_ON_RETURN int fd = workers_recall(query->context, NULL);
    struct stat file;

    if (fstat(fd, &file) < 0) {
        query_fail(query, MESSAGE_UNAVAILABLE, "the daemon has no liveness file; see its log");
        return;
    }
    put_open(&query->out, NULL, '{');
    put_number(&query->out, "device", file.st_dev);
    put_number(&query->out, "inode", file.st_ino);
    put_close(&query->out, '}');
}

static bool parse_key(struct query *query, const char *kind, const struct argument_bytes *text,
                      struct key *key)
{
    bool named = strcmp(kind, "name") == 0;

    if (strcmp(kind, "cluster") == 0) {
        query_fail(query, MESSAGE_INVALID,
                   "a cluster key is never abandoned, since it cannot be locked robustly");
        return false;
    }
    if (named && text->length > 0) {
        *key = key_of_name(query->table, text->bytes, text->length);
        return true;
    }
    if (!named && strlen(text->bytes) == text->length && key_parse(kind, text->bytes, key))
        return true;
    query_fail(query, MESSAGE_INVALID,
               "that is no key of that kind; write both as 'holdfast locks' shows them");
    return false;
}

void query_clear(struct query *query)
{
    static struct log_limit limit;
    const char *kind = query_string(query, "kind");
    struct argument_bytes text;
    struct key key;
    char shown[256];

    query_bytes(query, "key", &text);
    if (!parse_key(query, kind != NULL ? kind : "name", &text, &key) || !query_continues(query))
        return;
    text_escape(shown, sizeof shown, text.bytes, text.length);
    switch (mark_clear(query->context->agent, key, key_kind(key) == KEY_NAME ? text.bytes : NULL,
                       clock_now_ns() + LATCH_TIMEOUT_NS)) {
    case MARK_PRESENT:
        log_event(&limit, LOG_NOTICE, &(struct log_fields){.event = "clear", .key = shown},
                  "uid %u cleared the abandoned %s \"%s\"", query->peer->uid, key_kind_name(key),
                  shown);
        break;
    case MARK_ABSENT:
        query_fail(query, MESSAGE_NOT_FOUND, "%s \"%s\" is not abandoned", key_kind_name(key),
                   shown);
        break;
    case MARK_LATCHED:
        query_fail(query, MESSAGE_STATE,
                   "a stopped process has the latch of %s \"%s\"; the daemon's log names it. Try "
                   "again once it has gone on or ended",
                   key_kind_name(key), shown);
        break;
    }
}
