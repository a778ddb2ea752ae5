/* Reads the configuration: the defaults, then the file, then each --set. */
#ifndef DAEMON_CONFIG_CONFIG_H
#define DAEMON_CONFIG_CONFIG_H

#include "daemon/config/keys.h"
#include "daemon/config/source.h"

/* How to treat a list such as "ann; bob", whose comment was probably meant as more names. */
enum config_rigor {
    CONFIG_STRICT,  /* an error */
    CONFIG_LENIENT, /* a warning, for a daemon that is starting and has nothing to fall back on */
};

/* It may wait for the disk. It looks up no name, so the lists get only the numeric ids. */
bool config_load(const struct config_source *source, enum config_rigor rigor, struct config *out,
                 struct problem *problem);

/* Applies the text of the file at path or, if that is NULL, of a --set. */
bool config_parse(struct config *config, const char *path, const char *text, size_t size,
                  enum config_rigor rigor, struct problem *problem);

/* Once the names have been looked up: puts them in the lists, and fails if any is unknown. */
bool config_complete(struct config *config, const char *path, struct problem *problem);

#endif
