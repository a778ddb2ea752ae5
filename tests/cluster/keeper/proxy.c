#include "tests/cluster/keeper/proxy.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum side {
    HOST,
    ETCD,
    STALE,
    SIDES,
};

/* One connection from the host. It has a process of its own, which ends with it. */
struct link {
    struct proxy *proxy;
    struct pollfd fds[SIDES];
    char request[65536];
    size_t size;
};

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
}

static struct pollfd connect_to(const struct etcd_server *etcd)
{
    struct pollfd end = {-1, POLLIN, 0};

    if (etcd != NULL) {
        struct sockaddr_in address = loopback(etcd->port);

        end.fd = socket(AF_INET, SOCK_STREAM, 0);
        if (connect(end.fd, (struct sockaddr *)&address, sizeof address) < 0)
            _exit(0);
    }
    return end;
}

static bool take_one(_Atomic int *faults)
{
    int left = atomic_load(faults);

    while (left > 0 && !atomic_compare_exchange_weak(faults, &left, left - 1))
        continue;
    return left > 0;
}

/* Appends to the text. */
static void receive(int fd, char *text, size_t *size, size_t room)
{
    ssize_t count = read(fd, text + *size, room - *size - 1);

    if (count <= 0)
        _exit(0);
    *size += (size_t)count;
    text[*size] = '\0';
}

static bool is_whole(const char *request)
{
    const char *field = "Content-Length: ";
    const char *body = strstr(request, "\r\n\r\n"), *length = strstr(request, field);

    return body != NULL && length != NULL &&
           strlen(body + 4) == strtoul(length + strlen(field), NULL, 10);
}

static bool is_read(const char *request)
{
    return strstr(request, "request_range") != NULL && strstr(request, "request_put") == NULL &&
           strstr(request, "request_delete_range") == NULL;
}

static void pass_request(struct link *link)
{
    enum side to = ETCD;

    receive(link->fds[HOST].fd, link->request, &link->size, sizeof link->request);
    if (!is_whole(link->request))
        return;
    if (is_read(link->request) && take_one(&link->proxy->stale_reads))
        to = STALE;
    if (!is_read(link->request) || !take_one(&link->proxy->lost_reads))
        send(link->fds[to].fd, link->request, link->size, MSG_NOSIGNAL);
    link->size = 0;
}

static void pass_reply(struct link *link, enum side from)
{
    char reply[65536];
    size_t size = 0;

    receive(link->fds[from].fd, reply, &size, sizeof reply);
    send(link->fds[HOST].fd, reply, size, MSG_NOSIGNAL);
    if (strstr(reply, "\"created\":true") != NULL && take_one(&link->proxy->muted_watches))
        link->fds[from].fd = -1;
}

static _Noreturn void serve(struct link *link)
{
    while (poll(link->fds, SIDES, -1) > 0) {
        if (link->fds[HOST].revents != 0)
            pass_request(link);
        for (enum side from = ETCD; from < SIDES; from++)
            if (link->fds[from].revents != 0)
                pass_reply(link, from);
    }
    _exit(0);
}

struct proxy *proxy_start(const struct etcd_server *etcd, const struct etcd_server *stale)
{
    int port = port_reserve();
    struct sockaddr_in address = loopback(port);
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct proxy *proxy =
        mmap(NULL, sizeof *proxy, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    REQUIRE(proxy != MAP_FAILED);
    REQUIRE(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    REQUIRE(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    REQUIRE(listen(listener, SOMAXCONN) == 0);
    proxy->url = scratch_printf("http://127.0.0.1:%d", port);
    if (child_fork() != 0)
        return proxy;
    for (int host; (host = accept(listener, NULL, NULL)) >= 0; close(host))
        if (fork() == 0)
            serve(&(struct link){.proxy = proxy,
                                 .fds = {{host, POLLIN, 0}, connect_to(etcd), connect_to(stale)}});
    _exit(0);
}

/* A cluster's id is a hash of the peer URLs that its members advertise. */
struct etcd_server *stale_member_start(const struct etcd_server *etcd)
{
    struct etcd_server *stale = etcd_new("http");

    etcd_add_args(stale, ARGS("--initial-advertise-peer-urls", etcd->peer_url, "--initial-cluster",
                              scratch_printf("default=%s", etcd->peer_url)));
    etcd_launch(stale);
    return stale;
}
