#include "cluster/keeper/format.h"

#include "common/mode.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define VERSION_FIELD "v=1"
#define ID_FORMAT "%016" PRIx64

enum {
    ID_DIGITS = 16,
    NUMBER_DIGITS_MAX = 18,
};

static const char upper_digits[] = "0123456789ABCDEF";
static const char lower_digits[] = "0123456789abcdef";

static bool is_plain(unsigned char byte)
{
    return byte >= '!' && byte <= '~' && byte != '%' && byte != '/';
}

struct etcd_bytes format_root_path(struct path_text *out, const char *prefix)
{
    snprintf(out->text, sizeof out->text, "%s/", prefix);
    return etcd_text(out->text);
}

struct etcd_bytes format_tokens_path(struct path_text *out, const char *prefix)
{
    snprintf(out->text, sizeof out->text, "%s/tokens", prefix);
    return etcd_text(out->text);
}

struct etcd_bytes format_host_path(struct path_text *out, const char *prefix, uint64_t incarnation)
{
    snprintf(out->text, sizeof out->text, "%s/hosts/" ID_FORMAT, prefix, incarnation);
    return etcd_text(out->text);
}

struct etcd_bytes format_report_path(struct path_text *out, const char *prefix,
                                     uint64_t incarnation)
{
    snprintf(out->text, sizeof out->text, "%s/waits/" ID_FORMAT, prefix, incarnation);
    return etcd_text(out->text);
}

struct etcd_bytes format_queue_path(struct path_text *out, const char *prefix,
                                    const unsigned char *name, size_t length)
{
    char *next = stpcpy(stpcpy(out->text, prefix), "/locks/");

    for (size_t i = 0; i < length; i++) {
        if (is_plain(name[i])) {
            *next++ = (char)name[i];
        } else {
            *next++ = '%';
            *next++ = upper_digits[name[i] >> 4];
            *next++ = upper_digits[name[i] & 15];
        }
    }
    stpcpy(next, "/");
    return etcd_text(out->text);
}

struct etcd_bytes format_entry_path(struct path_text *out, const char *prefix,
                                    const unsigned char *name, size_t length, struct entry_id id)
{
    size_t used = format_queue_path(out, prefix, name, length).size;

    snprintf(out->text + used, sizeof out->text - used, ID_FORMAT "-" ID_FORMAT, id.incarnation,
             id.serial);
    return etcd_text(out->text);
}

struct etcd_bytes format_entry_value(struct value_text *out, struct entry_value value)
{
    size_t used = (size_t)snprintf(out->text, sizeof out->text, VERSION_FIELD " modes=%u%s",
                                   value.modes, value.is_try ? " try=1" : "");

    if (value.busy != 0)
        snprintf(out->text + used, sizeof out->text - used, " busy=%" PRId64, value.busy);
    return etcd_text(out->text);
}

struct etcd_bytes format_host_value(struct value_text *out, uint32_t ttl_ms, const char *name)
{
    snprintf(out->text, sizeof out->text, VERSION_FIELD " ttl_ms=%" PRIu32 " name=%s", ttl_ms,
             name);
    return etcd_text(out->text);
}

struct etcd_bytes format_number_value(struct value_text *out, const char *field, int64_t number)
{
    snprintf(out->text, sizeof out->text, VERSION_FIELD " %s=%" PRId64, field, number);
    return etcd_text(out->text);
}

static void advance(struct etcd_bytes *rest, size_t size)
{
    rest->data += size;
    rest->size -= size;
}

/* Takes the text off the front of rest, if it is there. */
static bool take_text(struct etcd_bytes *rest, const char *text)
{
    size_t size = strlen(text);

    if (rest->size < size || memcmp(rest->data, text, size) != 0)
        return false;
    advance(rest, size);
    return true;
}

static bool take_hex(struct etcd_bytes *rest, const char *digits, size_t count, uint64_t *out)
{
    *out = 0;
    if (rest->size < count)
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *digit = memchr(digits, rest->data[i], 16);

        if (digit == NULL)
            return false;
        *out = *out << 4 | (uint64_t)(digit - digits);
    }
    advance(rest, count);
    return true;
}

static bool take_id(struct etcd_bytes *rest, uint64_t *out)
{
    return take_hex(rest, lower_digits, ID_DIGITS, out) && *out != 0;
}

/* Takes a name and its slash. Only the spelling that format_queue_path gives is that name. */
static bool take_name(struct etcd_bytes *rest, struct path *out)
{
    out->name_length = 0;
    while (!take_text(rest, "/")) {
        uint64_t byte;

        if (rest->size == 0 || out->name_length == CLUSTER_NAME_MAX)
            return false;
        byte = (unsigned char)rest->data[0];
        if (is_plain((unsigned char)byte))
            advance(rest, 1);
        else if (!take_text(rest, "%") || !take_hex(rest, upper_digits, 2, &byte) ||
                 is_plain((unsigned char)byte))
            return false;
        out->name[out->name_length++] = (unsigned char)byte;
    }
    return out->name_length > 0;
}

static struct entry_id parse_entry_id(struct etcd_bytes last)
{
    struct etcd_bytes rest = last;
    struct entry_id id;

    if (take_id(&rest, &id.incarnation) && take_text(&rest, "-") && take_id(&rest, &id.serial) &&
        rest.size == 0)
        return id;
    return (struct entry_id){0, XXH3_64bits(last.data, last.size)};
}

static enum path_kind parse_kind(struct etcd_bytes rest, struct path *out)
{
    if (take_text(&rest, "/locks/")) {
        if (!take_name(&rest, out))
            return PATH_OTHER;
        out->id = parse_entry_id(rest);
        return PATH_ENTRY;
    }
    if (take_text(&rest, "/hosts/"))
        return take_id(&rest, &out->id.incarnation) && rest.size == 0 ? PATH_HOST : PATH_OTHER;
    if (take_text(&rest, "/waits/"))
        return take_id(&rest, &out->id.incarnation) && rest.size == 0 ? PATH_REPORT : PATH_OTHER;
    return take_text(&rest, "/tokens") && rest.size == 0 ? PATH_TOKENS : PATH_OTHER;
}

void format_parse_path(struct etcd_bytes key, const char *prefix, struct path *out)
{
    out->id = (struct entry_id){0};
    out->kind = take_text(&key, prefix) ? parse_kind(key, out) : PATH_OTHER;
}

/* Finds what follows "FIELD=" in a value of this version. */
static bool find_field(struct etcd_bytes value, const char *field, struct etcd_bytes *out)
{
    if (!take_text(&value, VERSION_FIELD))
        return false;
    while (take_text(&value, " ")) {
        const char *space = memchr(value.data, ' ', value.size);

        *out = (struct etcd_bytes){value.data,
                                   space == NULL ? value.size : (size_t)(space - value.data)};
        advance(&value, out->size);
        if (take_text(out, field) && take_text(out, "="))
            return true;
    }
    return false;
}

bool format_parse_number(struct etcd_bytes value, const char *field, int64_t most, int64_t *out)
{
    struct etcd_bytes digits;
    int64_t number = 0;

    if (!find_field(value, field, &digits) || digits.size == 0 || digits.size > NUMBER_DIGITS_MAX)
        return false;
    for (size_t i = 0; i < digits.size; i++) {
        if (digits.data[i] < '0' || digits.data[i] > '9')
            return false;
        number = number * 10 + (digits.data[i] - '0');
    }
    if (number > most)
        return false;
    *out = number;
    return true;
}

bool format_parse_entry(struct etcd_bytes value, struct entry_value *out)
{
    int64_t modes = 0;
    int64_t is_try = 0;

    *out = (struct entry_value){.modes = mode_bit(MODE_LAST)};
    if (!format_parse_number(value, "modes", ALL_MODES, &modes) || modes == 0)
        return false;
    format_parse_number(value, "try", 1, &is_try);
    format_parse_number(value, "busy", INT64_MAX, &out->busy);
    out->modes = (unsigned)modes;
    out->is_try = is_try != 0;
    return true;
}

void format_parse_host(struct etcd_bytes value, struct host_value *out)
{
    struct etcd_bytes name;
    int64_t ttl_ms = 0;

    format_parse_number(value, "ttl_ms", UINT32_MAX, &ttl_ms);
    out->ttl_ms = (uint32_t)ttl_ms;
    if (!find_field(value, "name", &name) || name.size == 0)
        name = etcd_text("unknown");
    text_escape(out->name, sizeof out->name, name.data, name.size);
}
