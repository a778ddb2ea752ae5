#include "daemon/report/handler.h"

#include "daemon/files/storage.h"

#include <errno.h>
#include <json.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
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
    {"metrics", report_metrics, NULL},
    {"cancel", query_cancel, NULL},
    {"process", query_process, NULL},
    {"liveness", query_liveness, query_liveness},
    {"clear", query_clear, NULL},
    {"verify", query_verify, NULL},
};

void query_fail(struct query *query, enum message_status status, const char *format, ...)
{
    va_list arguments;

    if (query->status != MESSAGE_OK)
        return;
    query->status = status;
    va_start(arguments, format);
    vsnprintf(query->error, QUERY_ERROR_SIZE, format, arguments);
    va_end(arguments);
}

void query_fail_memory(struct query *query)
{
    query_fail(query, MESSAGE_FULL, "the daemon is out of memory; try again");
}

bool query_continues(const struct query *query)
{
    return query->status == MESSAGE_OK && !query->out.failed && !table_is_retired(query->table);
}

static json_object *argument(struct query *query, const char *name, json_type type)
{
    json_object *value = json_object_object_get(query->request, name);

    if (value == NULL || json_object_is_type(value, type))
        return value;
    query_fail(query, MESSAGE_INVALID, "the query's \"%s\" must be of type %s", name,
               json_type_to_name(type));
    return NULL;
}

uint64_t query_number(struct query *query, const char *name)
{
    json_object *value = argument(query, name, json_type_int);

    if (json_object_get_int64(value) < 0)
        query_fail(query, MESSAGE_INVALID, "the query's \"%s\" must not be negative", name);
    return json_object_get_uint64(value);
}

const char *query_string(struct query *query, const char *name)
{
    return json_object_get_string(argument(query, name, json_type_string));
}

void query_bytes(struct query *query, const char *name, struct argument_bytes *out)
{
    const char *hex = query_string(query, name);
    size_t digits = hex ? strlen(hex) : 0;

    out->length = digits / 2;
    if (hex && (digits % 2 || out->length > NAME_MAX_BYTES ||
                strspn(hex, "0123456789abcdefABCDEF") != digits)) {
        query_fail(query, MESSAGE_INVALID, "a %s in hex needs two digits for each of 1 to %d bytes",
                   name, NAME_MAX_BYTES);
        out->length = 0;
    }
    for (size_t i = 0; i < out->length; i++) {
        char pair[] = {hex[2 * i], hex[2 * i + 1], '\0'};

        out->bytes[i] = (char)strtoul(pair, NULL, 16);
    }
    out->bytes[out->length] = '\0';
}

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
    /* After a fault this has read zeros, which look like an empty table. */
    if (query.table != NULL && !storage_table_is_sound(query.table))
        query_fail(&query, MESSAGE_LOST, "the lock table was retired (%s); see the daemon's log",
                   retirement_text(GET(query.table->header->retired)));
    if (query.status == MESSAGE_OK)
        output_flush(&query.out);
    return query.status;
}
