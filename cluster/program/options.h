/* The command line of holdfast-etcd. */
#ifndef CLUSTER_PROGRAM_OPTIONS_H
#define CLUSTER_PROGRAM_OPTIONS_H

#include "daemon/config/source.h"

struct cluster_options {
    struct config_source config;
    const char *socket; /* or NULL */
    bool check;
};

enum {
    CLUSTER_OPTIONS_GO_ON = -1
};

/* Returns an exit status instead if it has printed the help, the version or an error. */
int cluster_options_parse(struct cluster_options *options, int argc, char **argv);
void cluster_options_deinit(struct cluster_options *options);

#endif
