/* What every handler needs: failing its query, and reading the arguments. */
#include "daemon/report/handler.h"

#include <json.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    size_t digits = hex != NULL ? strlen(hex) : 0;

    out->length = digits / 2;
    if (hex != NULL && (digits % 2 != 0 || out->length > NAME_MAX_BYTES ||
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
