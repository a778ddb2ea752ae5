#include "cli/common/row.h"

#include "cli/common/command.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum {
    SHOWN_SIZE = TEXT_ESCAPED_SIZE(KEY_NAME_MAX) + 1024,
    PIDS_SHOWN = 3,
};

json_object *row_field(json_object *row, const char *name)
{
    return json_object_object_get(row, name);
}

uint64_t row_number(json_object *row, const char *name)
{
    return json_object_get_uint64(row_field(row, name));
}

double row_real(json_object *row, const char *name)
{
    return json_object_get_double(row_field(row, name));
}

bool row_flag(json_object *row, const char *name)
{
    return json_object_get_boolean(row_field(row, name));
}

static char *next_buffer(void)
{
    static char ring[SHOWN_RING][SHOWN_SIZE];
    static unsigned turn;

    return ring[turn++ % SHOWN_RING];
}

const char *show(const char *format, ...)
{
    char *out = next_buffer();
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(out, SHOWN_SIZE, format, arguments);
    va_end(arguments);
    return out;
}

static const char *show_hex(const char *hex)
{
    unsigned char bytes[KEY_NAME_MAX];
    size_t length = 0;

    for (; hex[0] && hex[1] && length < sizeof bytes; hex += 2) {
        char pair[] = {hex[0], hex[1], '\0'};

        bytes[length++] = (unsigned char)strtoul(pair, NULL, 16);
    }
    return text_escape(next_buffer(), SHOWN_SIZE, bytes, length);
}

const char *show_field(json_object *row, const char *name)
{
    json_object *value = row_field(row, name), *hex;
    char hex_name[32];

    if (value == NULL)
        return "-";
    if (!json_object_is_type(value, json_type_string))
        return show("%" PRIu64, json_object_get_uint64(value));
    snprintf(hex_name, sizeof hex_name, "%s_hex", name);
    hex = row_field(row, hex_name);
    if (hex != NULL)
        return show_hex(json_object_get_string(hex));
    return text_escape(next_buffer(), SHOWN_SIZE, json_object_get_string(value),
                       (size_t)json_object_get_string_len(value));
}

const char *show_message(json_object *row, const char *name)
{
    const char *in = show_field(row, name);
    char *out = next_buffer(), *at = out;

    for (; *in != '\0'; in++) {
        in += in[0] == '\\' && (in[1] == '\\' || in[1] == '"');
        *at++ = *in;
    }
    *at = '\0';
    return out;
}

const char *show_age(json_object *row, const char *name)
{
    double seconds = row_real(row, name);
    uint64_t whole = row_number(row, name);

    if (row_field(row, name) == NULL)
        return "-";
    if (whole >= 86400)
        return show("%" PRIu64 "d%02" PRIu64 "h", whole / 86400, whole / 3600 % 24);
    if (whole >= 3600)
        return show("%" PRIu64 "h%02" PRIu64 "m", whole / 3600, whole / 60 % 60);
    if (whole >= 60)
        return show("%" PRIu64 "m%02" PRIu64 "s", whole / 60, whole % 60);
    if (json_object_is_type(row_field(row, name), json_type_int))
        return show("%" PRIu64 "s", whole);
    return whole > 0 ? show("%.1fs", seconds) : show("%.0fms", seconds * 1000);
}

const char *show_key(json_object *row)
{
    const char *kind = show_field(row, "kind"), *key = show_field(row, "key");
    const char *rest = row_flag(row, "key_truncated") ? "..." : "";

    if (strcmp(kind, "name") == 0)
        return show("\"%s\"%s", key, rest);
    if (strcmp(kind, "cluster") == 0)
        return show("cluster \"%s\"%s", key, rest);
    return show("%s %s", kind, key);
}

bool row_is_permit(json_object *row)
{
    const char *mode = json_object_get_string(row_field(row, "mode"));

    return mode != NULL ? strcmp(mode, "permit") == 0 : row_flag(row, "semaphore");
}

const char *show_mode(json_object *row)
{
    if (!row_is_permit(row))
        return show_field(row, "mode");
    if (row_field(row, "count") == NULL)
        return "permits";
    return show("%" PRIu64 " of %" PRIu64 " permits", row_number(row, "count"),
                row_number(row, "limit"));
}

bool row_awaits_host(json_object *row)
{
    return json_object_object_get_ex(row, "blocking_host", NULL);
}

bool status_has_cluster(json_object *status)
{
    const char *state = json_object_get_string(row_field(status, "cluster_state"));

    return state != NULL && strcmp(state, "none") != 0;
}

const char *show_parent(json_object *row)
{
    return show("%s%s", show_field(row, "parent"), row_flag(row, "detached") ? " (detached)" : "");
}

const char *show_kept_by(json_object *row, const char *word)
{
    json_object *pids = row_field(row, "kept_by");
    size_t count = pids != NULL ? json_object_array_length(pids) : 0;

    for (size_t i = 0; i < count && i < PIDS_SHOWN; i++) {
        word = show("%s%s %d", word, i == 0 ? " by" : ",",
                    json_object_get_int(json_object_array_get_idx(pids, i)));
    }
    return count > PIDS_SHOWN ? show("%s, ...", word) : word;
}

const char *show_client(json_object *row)
{
    if (row_flag(row, "kept"))
        return show("session %" PRIu64 " (%s, \"%s\")", row_number(row, "session"),
                    show_kept_by(row, "kept"), show_field(row, "label"));
    return show("session %" PRIu64 " (pid %" PRIu64 ", \"%s\")", row_number(row, "session"),
                row_number(row, "pid"), show_field(row, "label"));
}

/* Goes through the text for at most *columns. Leaves what was used there, and returns the bytes. */
static size_t measure(const char *text, size_t *columns)
{
    size_t length = strlen(text), at = 0, used = 0;

    while (at < length) {
        uint32_t c = 0;
        size_t size = text_decode(text + at, length - at, &c);
        int known = c < 0x80 ? 1 : wcwidth((wchar_t)c);
        size_t width = known < 0 ? 1 : (size_t)known;

        if (used + width > *columns)
            break;
        used += width;
        at += size > 0 ? size : 1;
    }
    *columns = used;
    return at;
}

size_t shown_width(const char *text)
{
    size_t columns = SIZE_MAX;

    measure(text, &columns);
    return columns;
}

size_t shown_fit(const char *text, size_t columns)
{
    return measure(text, &columns);
}
