/* The settings of holdfast-etcd. They are read once, and do not change while it runs. */
#ifndef CLUSTER_CONFIG_CONFIG_H
#define CLUSTER_CONFIG_CONFIG_H

#include "cluster/etcd/client.h"
#include "daemon/config/source.h"
#include "shm/cluster/host.h"

#include <limits.h>
#include <stdio.h>

enum {
    CLUSTER_PREFIX_SIZE = 256,
    CLUSTER_USER_SIZE = 256,
    CLUSTER_TTL_MIN_MS = 1000,
    CLUSTER_TTL_MAX_MS = 3600 * 1000,
};

/* A token has 63 bits, of which the counter takes 24. This leaves half of the rest to revisions. */
#define TOKEN_OFFSET_MAX (INT64_C(1) << 38)

/* It points into itself, so it cannot be copied. */
struct cluster_config {
    struct etcd_options etcd;
    char prefix[CLUSTER_PREFIX_SIZE]; /* printable ASCII; not empty, and no "/" at its end */
    char host[HOST_NAME_SIZE]; /* printable ASCII but space, quotes, "\" and "/"; not empty */
    uint32_t ttl_ms;
    uint32_t idle_timeout_ms; /* a key that has not been used for this long is given back */
    uint32_t max_idle_keys;   /* and so are those beyond this number, which may be 0 */
    int64_t token_offset;     /* is added to etcd's revisions in tokens; raised after a restore */
    char state_dir[PATH_MAX]; /* exists by the time that the keeper starts */
    char metrics_listen[SETTINGS_ADDRESS_SIZE];
    char ca_file[PATH_MAX], cert_file[PATH_MAX], key_file[PATH_MAX];
    char user[CLUSTER_USER_SIZE], password_file[PATH_MAX];
};

/* The defaults, then the file, then each --set. It also checks that the named files can be read. */
bool cluster_config_load(struct cluster_config *config, const struct config_source *source,
                         struct problem *problem);

/* Prints every setting, as a configuration file that has the same effect. */
void cluster_config_print(const struct cluster_config *config, FILE *out);

#endif
