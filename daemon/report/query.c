/* Parses a query, and calls the handler of its command. */
#include "daemon/report/query.h"

#include "daemon/files/storage.h"
#include "daemon/report/commands.h"

#include <errno.h>
#include <json.h>
#include <string.h>

static const struct {
    const char *command;
    void (*run)(struct query *query);
    void (*run_without_table)(struct query *query);
} handlers[] = {
    {"status", report_status, NULL},
    {"locks", report_locks, NULL},
    {"sessions", report_sessions, report_retired_sessions},
    {"blockers", report_blockers, NULL},
    {"deadlocks", report_deadlocks, NULL},
    {"contention", report_contention, NULL},
    {"cluster", report_cluster, NULL},
    {"cluster_waits", report_cluster_waits, NULL},
    {"cluster_keys", report_cluster_keys, NULL},
    {"metrics", report_metrics, NULL},
    {"ancestors", query_ancestors, NULL},
    {"cancel", query_cancel, NULL},
    {"process", query_process, NULL},
    {"liveness", query_liveness, query_liveness},
    {"clear", query_clear, NULL},
    {"verify", query_verify, NULL},
};

static json_object *parse_request(const char *request, size_t length)
{
    json_tokener *tokener = json_tokener_new_ex(4);
    json_object *parsed = NULL;

    if (tokener == NULL)
        return NULL;
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    if (length <= MESSAGE_TEXT_MAX)
        parsed = json_tokener_parse_ex(tokener, request, (int)length);
    json_tokener_free(tokener);
    return parsed;
}

static void dispatch(struct query *query)
{
    const char *command = query_string(query, "command");

    if (command == NULL) {
        query_fail(query, MESSAGE_INVALID, "a query is a JSON object with a \"command\"");
        return;
    }
    for (size_t i = 0; i < sizeof handlers / sizeof *handlers; i++) {
        if (strcmp(command, handlers[i].command) != 0)
            continue;
        if (query->table != NULL)
            handlers[i].run(query);
        else if (handlers[i].run_without_table != NULL)
            handlers[i].run_without_table(query);
        else
            query_fail(query, MESSAGE_UNAVAILABLE, "%s", query->context->outage);
        return;
    }
    query_fail(query, MESSAGE_VERSION,
               "holdfastd " PACKAGE_VERSION " does not know this query; use the tool that came "
               "with it, or restart it after an upgrade");
}

enum message_status query_run(const struct job_context *context, const struct peer *peer,
                              const char *request, size_t length, struct sink *sink,
                              char error[QUERY_ERROR_SIZE])
{
    struct query query = {.context = context, .peer = peer, .error = error, .out.sink = sink};

    error[0] = '\0';
    query.table = context->agent != NULL ? context->agent->table : NULL;
    /* json-c tells of a failed allocation only through errno, and may leave a member out. */
    errno = 0;
    query.request = parse_request(request, length);
    if (errno == ENOMEM)
        query_fail_memory(&query);
    else
        dispatch(&query);
    json_object_put(query.request);
    /* If the table's file was cut short, the handler has read zeros and taken them for no locks. */
    if (query.table != NULL && !storage_table_is_sound(query.table))
        query_fail(&query, MESSAGE_LOST, "the lock table was retired (%s); see the daemon's log",
                   retirement_text(GET(query.table->header->retired)));
    if (query.status == MESSAGE_OK)
        output_flush(&query.out);
    return query.status;
}
