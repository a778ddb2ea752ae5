#include "tests/cluster/support/etcd.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

int port_reserve(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    /* SO_REUSEADDR comes after bind, or bind could pick a port that another test has reserved. */
    REQUIRE(fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0);
    REQUIRE(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    REQUIRE(getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    return ntohs(address.sin_port);
}

const char *etcd_tool(const char *name)
{
    const char *unpacked = build_path(scratch_printf("tools/%s", name));

    if (access(unpacked, X_OK) == 0)
        return unpacked;
    if (RUN("sh", "-c", "command -v \"$0\"", name)->status != 0)
        test_skip("needs etcd and etcdctl: run tests/cluster/unpack-etcd BUILD-DIR");
    return name;
}

void etcd_add_args(struct etcd_server *etcd, const char *const *args)
{
    for (; *args != NULL; args++) {
        REQUIRE(etcd->argc < ETCD_ARGS_MAX);
        etcd->argv[etcd->argc++] = *args;
    }
}

struct etcd_server *etcd_new(const char *scheme)
{
    static unsigned serial;
    struct etcd_server *etcd = scratch_alloc(sizeof *etcd);

    etcd->port = port_reserve();
    etcd->url = scratch_printf("%s://127.0.0.1:%d", scheme, etcd->port);
    etcd->peer_url = scratch_printf("http://127.0.0.1:%d", port_reserve());
    etcd->data_dir = scratch_path(scratch_printf("etcd%u", ++serial));
    etcd->log_path = scratch_printf("%s.log", etcd->data_dir);
    /* With these short times, a lone member elects itself at once. */
    etcd_add_args(etcd, ARGS(etcd_tool("etcd"), "--data-dir", etcd->data_dir,
                             "--listen-client-urls", etcd->url, "--advertise-client-urls",
                             etcd->url, "--listen-peer-urls", etcd->peer_url,
                             "--initial-advertise-peer-urls", etcd->peer_url, "--initial-cluster",
                             scratch_printf("default=%s", etcd->peer_url), "--heartbeat-interval",
                             "10", "--election-timeout", "50", "--bcrypt-cost", "4"));
    return etcd;
}

void etcd_launch(struct etcd_server *etcd)
{
    size_t earlier_size;

    REQUIRE(etcd->pid == 0);
    earlier_size = access(etcd->log_path, F_OK) == 0 ? strlen(file_read(etcd->log_path)) : 0;
    etcd->pid = child_exec(etcd->argv, etcd->log_path, etcd->log_path);
    /* Its port is open by then, and a call waits there until it is served. */
    WAIT_UNTIL(child_has_ended(etcd->pid) ||
               strstr(file_read(etcd->log_path) + earlier_size, "ready to serve client") != NULL);
    if (child_has_ended(etcd->pid))
        FAIL("etcd did not start: see its log");
}

struct etcd_server *etcd_start(void)
{
    struct etcd_server *etcd = etcd_new("http");

    etcd_launch(etcd);
    return etcd;
}

void etcd_kill(struct etcd_server *etcd)
{
    child_kill(etcd->pid);
    etcd->pid = 0;
}

struct program *etcdctl_start(const struct etcd_server *etcd, const char *const *args)
{
    const char *argv[ETCD_ARGS_MAX + 1] = {etcd_tool("etcdctl"), "--endpoints", etcd->url,
                                           "--dial-timeout=30s", "--command-timeout=30s"};
    size_t count = 5;

    for (; *args != NULL; args++) {
        REQUIRE(count < ETCD_ARGS_MAX);
        argv[count++] = *args;
    }
    return program_start(argv);
}

struct program *etcdctl_run(const struct etcd_server *etcd, const char *const *args)
{
    struct program *program = program_finish(etcdctl_start(etcd, args));

    if (program->status != 0)
        FAIL("etcdctl %s failed: %s", args[0], program->err);
    return program;
}
