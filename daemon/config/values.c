#include "daemon/config/values.h"

#include "common/duration.h"

#include <ctype.h>
#include <event2/util.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

bool value_unquote(const char *text, char out[VALUE_SIZE])
{
    size_t length = strlen(text);
    bool quoted = is_quote(text[0]) && strchr(text + 1, text[0]) == text + length - 1;

    if (quoted) {
        text += 1 + strspn(text + 1, " ");
        length = strlen(text) - 1;
        while (length > 0 && text[length - 1] == ' ')
            length--;
    }
    snprintf(out, VALUE_SIZE, "%.*s", (int)length, text);
    return quoted;
}

bool value_count(const char *text, uint32_t *out)
{
    uint64_t count = 0;

    do {
        if (!isdigit((unsigned char)*text))
            return false;
        count = count * 10 + (uint64_t)(*text - '0');
        if (count > UINT32_MAX)
            return false;
    } while (*++text != '\0');
    *out = (uint32_t)count;
    return true;
}

/* A bare number is seconds to flock(1) and milliseconds to PostgreSQL, so a unit is required. */
bool value_duration(const char *text, uint32_t *ms)
{
    struct duration duration;

    if (!duration_parse(text, &duration) || !duration.has_unit || duration.rounded ||
        duration.ms > UINT32_MAX)
        return false;
    *ms = (uint32_t)duration.ms;
    return true;
}

bool value_switch(const char *text, bool *out)
{
    static const char *const words[] = {"off", "on", "no", "yes", "false", "true", "0", "1"};

    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *out = i % 2 == 1;
            return true;
        }
    }
    return false;
}

bool value_address(const char *text, char out[SETTINGS_ADDRESS_SIZE])
{
    const char *colon = strrchr(text, ':');
    size_t length = strlen(text);
    struct sockaddr_in6 address = {0};
    int size = sizeof address;
    uint32_t port;
    bool on;

    if (length == 0 || (value_switch(text, &on) && !on)) {
        out[0] = '\0';
        return true;
    }
    /* libevent overlooks what follows a port, and takes an address without one. */
    if (length >= SETTINGS_ADDRESS_SIZE || strspn(text, "0123456789abcdefABCDEF.:[]") != length ||
        colon == NULL || !value_count(colon + 1, &port) || port > UINT16_MAX ||
        evutil_parse_sockaddr_port(text, (struct sockaddr *)&address, &size) < 0 ||
        address.sin6_port == 0)
        return false;
    memcpy(out, text, length + 1);
    return true;
}
