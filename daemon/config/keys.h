/* The settings as users write them: their names, defaults, limits and the forms of their values. */
#ifndef DAEMON_CONFIG_KEYS_H
#define DAEMON_CONFIG_KEYS_H

#include "daemon/config/allowlist.h"

#include <stdio.h>

/* A configuration that has been read. The two lists in its settings are made from the allowlist. */
struct config {
    struct settings settings;
    struct allowlist allowlist;
};

void config_defaults(struct config *config);

/* Sets one, or adds to a list. name and value may be in quotes. line is 0 for --set. */
bool config_assign(struct config *config, const char *name, const char *value, unsigned line,
                   struct problem *problem);

bool config_is_list(const char *name);

/* Prints every setting, as a configuration file that has the same effect. */
void config_print(const struct settings *settings, FILE *out);

/* Logs each setting that differs from the table's geometry, and so is not in force. */
void config_log_deferred(const struct settings *settings, const struct geometry *in_force);

#endif
