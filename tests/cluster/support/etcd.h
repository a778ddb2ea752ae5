/* A real etcd of one member, on free ports of loopback, with its data in the test's directory. */
#ifndef TESTS_CLUSTER_SUPPORT_ETCD_H
#define TESTS_CLUSTER_SUPPORT_ETCD_H

#include "tests/support/harness.h"

enum {
    ETCD_ARGS_MAX = 48
};

struct etcd_server {
    pid_t pid; /* 0 while it is not running */
    int port;
    const char *url, *peer_url, *data_dir, *log_path;
    const char *argv[ETCD_ARGS_MAX + 1];
    size_t argc;
};

/* "etcd" or "etcdctl": what tests/cluster/unpack-etcd has put in the build tree, or else PATH's. */
const char *etcd_tool(const char *name);

/* Starts one and waits until it serves. Skips the test if there is no etcd. */
struct etcd_server *etcd_start(void);

/* The same in steps, for TLS ("https") and other options. */
struct etcd_server *etcd_new(const char *scheme);
void etcd_add_args(struct etcd_server *etcd, const char *const *args);
void etcd_launch(struct etcd_server *etcd); /* also starts one again that was killed */

void etcd_kill(struct etcd_server *etcd);

/* ETCDCTL(etcd, "get", "--prefix", "/")->out. The first must succeed; the second does not wait. */
#define ETCDCTL(etcd, ...) etcdctl_run(etcd, ARGS(__VA_ARGS__))
struct program *etcdctl_run(const struct etcd_server *etcd, const char *const *args);
struct program *etcdctl_start(const struct etcd_server *etcd, const char *const *args);

/*
 * A port of 127.0.0.1 on which nothing listens. Until the test ends, only a listener that asks for
 * it by number, with SO_REUSEADDR, can get it.
 */
int port_reserve(void);

#endif
