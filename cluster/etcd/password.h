/* Reads password_file. That is done at each login, so a new password needs no restart. */
#ifndef CLUSTER_ETCD_PASSWORD_H
#define CLUSTER_ETCD_PASSWORD_H

#include "daemon/base/problem.h"

enum {
    PASSWORD_FILE_MAX = 1024,
};

/* The file's one line, without a byte order mark or line ends. */
bool password_read(const char *path, char out[PASSWORD_FILE_MAX + 1], struct problem *problem);

#endif
