/* A watch that stays open and shows nothing. */
#include "tests/cluster/keeper/scene.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    LINKS_MAX = 32
};

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
}

/* Each link is two descriptors side by side: the client's, and then etcd's. */
struct proxy {
    struct pollfd fds[2 * LINKS_MAX + 1]; /* the listener follows those in use */
    size_t used;
    bool has_muted;
};

static void proxy_accept(struct proxy *proxy, int listener, int etcd_port)
{
    struct sockaddr_in address = loopback(etcd_port);
    int server = socket(AF_INET, SOCK_STREAM, 0);

    REQUIRE(proxy->used + 2 < COUNT_OF(proxy->fds));
    REQUIRE(connect(server, (struct sockaddr *)&address, sizeof address) == 0);
    proxy->fds[proxy->used++] = (struct pollfd){accept(listener, NULL, NULL), POLLIN, 0};
    proxy->fds[proxy->used++] = (struct pollfd){server, POLLIN, 0};
}

static void proxy_forward(struct proxy *proxy, size_t from)
{
    char data[65536];
    ssize_t size = read(proxy->fds[from].fd, data, sizeof data - 1);

    if (size <= 0) {
        shutdown(proxy->fds[from ^ 1].fd, SHUT_WR);
        proxy->fds[from].fd = -1;
        return;
    }
    data[size] = '\0';
    send(proxy->fds[from ^ 1].fd, data, (size_t)size, MSG_NOSIGNAL);
    if (!proxy->has_muted && strstr(data, "\"created\":true") != NULL) {
        proxy->has_muted = true;
        proxy->fds[from].fd = -1;
    }
}

/* The URL of a proxy that passes on nothing of the first watch after etcd has confirmed it. */
static const char *proxy_start(const struct etcd_server *etcd)
{
    int port = port_reserve();
    struct sockaddr_in address = loopback(port);
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct proxy proxy = {0};

    REQUIRE(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    REQUIRE(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    REQUIRE(listen(listener, LINKS_MAX) == 0);
    if (child_fork() != 0)
        return scratch_printf("http://127.0.0.1:%d", port);
    for (;;) {
        size_t used = proxy.used;

        proxy.fds[used] = (struct pollfd){listener, POLLIN, 0};
        if (poll(proxy.fds, used + 1, WAIT_LIMIT_MS) <= 0)
            _exit(0);
        for (size_t i = 0; i < used; i++)
            if (proxy.fds[i].revents != 0)
                proxy_forward(&proxy, i);
        if (proxy.fds[used].revents != 0)
            proxy_accept(&proxy, listener, etcd->port);
    }
}

TEST(a_host_whose_watch_is_silent_lists_again_and_hears_the_recall)
{
    struct etcd_server *etcd = etcd_start();
    struct test_host *deaf = host_new(DAEMON_START(), proxy_start(etcd));
    hf_session *a;

    host_set(deaf, "ttl=4s");
    host_launch(deaf);
    a = host_session(deaf, "a");
    use_once(a, KEY, HF_EXCLUSIVE);
    use_once(host_session(HOST_START(etcd), "b"), KEY, HF_EXCLUSIVE);
    ASSERT_CONTAINS(host_log(deaf), "does not show this host's heartbeats");
    REQUIRE(strstr(host_log(deaf), "has lost") == NULL);
}
