/* Reads the text of one value. A call that fails stores nothing. */
#ifndef DAEMON_CONFIG_VALUES_H
#define DAEMON_CONFIG_VALUES_H

#include "daemon/config/settings.h"

enum {
    VALUE_SIZE = 4096 + 1, /* the longest line without its comment, and a NUL */
};

static inline bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

/* Copies text, less any one pair of quotes around all of it. Returns whether there was one. */
bool value_unquote(const char *text, char out[VALUE_SIZE]);

/* Decimal digits. */
bool value_count(const char *text, uint32_t *out);

/* A number, perhaps with a fraction, and a unit. It must come to whole milliseconds. */
bool value_duration(const char *text, uint32_t *ms);

/* on, yes, true or 1; off, no, false or 0. */
bool value_switch(const char *text, bool *out);

/* ADDRESS:PORT, or off, which is stored as "". */
bool value_address(const char *text, char out[SETTINGS_ADDRESS_SIZE]);

#endif
