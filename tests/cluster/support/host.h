/*
 * A host of a cluster: a holdfastd, and a holdfast-etcd beside it. Both are of the build tree.

 */
#ifndef TESTS_CLUSTER_SUPPORT_HOST_H
#define TESTS_CLUSTER_SUPPORT_HOST_H

#include "tests/cluster/support/etcd.h"

struct test_host {
    struct daemon *daemon;
    pid_t pid;        /* of holdfast-etcd; 0 while it is not running */
    const char *name; /* host1, host2 and so on */
    const char *state_dir, *log_path;
    const char *argv[DAEMON_ARGS_MAX + 1];
    size_t argc;
};

/*
 * Starts both programs, with any number of settings for holdfast-etcd, and waits until the host has
 * joined: HOST_START(etcd), HOST_START(etcd, "ttl=2s"). HOLDFAST_SOCKET then points at it.
 */
#define HOST_START(...) HOST_START_WITH(__VA_ARGS__, NULL)
#define HOST_START_WITH(etcd, ...) host_start(etcd, ARGS(__VA_ARGS__))
struct test_host *host_start(const struct etcd_server *etcd, const char *const *settings);

/* The same in steps. The daemon is one that runs: host_new(DAEMON_START(), etcd->url). */
struct test_host *host_new(struct daemon *daemon, const char *endpoints);
void host_set(struct test_host *host, const char *setting);
void host_spawn(struct test_host *host); /* does not wait */

/* Spawns it, and waits for a heartbeat of its own. Also starts one again that has ended. */
void host_launch(struct test_host *host);

/* These end holdfast-etcd alone. The test's end kills one that is still running. */
void host_stop(struct test_host *host); /* SIGTERM; it must exit with status 0 */
void host_kill(struct test_host *host); /* SIGKILL */
int host_wait(struct test_host *host);  /* as child_wait, for one that ends by itself */

/* As session_open, on this host. It points HOLDFAST_SOCKET there, for actors and TOOL too. */
hf_session *host_session(const struct test_host *host, const char *label);
void host_select(const struct test_host *host);

/* All that holdfast-etcd has printed, over all its starts. */
char *host_log(const struct test_host *host);
void host_await_log(const struct test_host *host, const char *part);

#endif
