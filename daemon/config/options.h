/* The command line. */
#ifndef DAEMON_CONFIG_OPTIONS_H
#define DAEMON_CONFIG_OPTIONS_H

#include "daemon/config/config.h"
#include "daemon/config/user_paths.h"

struct options {
    struct config_source config;
    const char *runtime_dir; /* NULL only with a command */
    const char *state_dir;   /* NULL: the runtime directory */
    bool check;
    bool force;
    bool user;
    struct user_paths user_paths; /* what the paths here point to, with --user */
    const char *linger_file;      /* NULL unless a logout may remove the runtime directory */
    char **command;               /* of --private, or NULL */
};

enum {
    OPTIONS_GO_ON = -1
};

/* Returns OPTIONS_GO_ON, or an exit status if it has printed the help, the version or an error. */
int options_parse(struct options *options, int argc, char **argv);
void options_deinit(struct options *options);

#endif
