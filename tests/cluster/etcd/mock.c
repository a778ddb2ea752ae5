#include "tests/cluster/etcd/mock.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <stdlib.h>

static void on_closed(struct bufferevent *connection, short events, void *argument)
{
    (void)events, (void)argument;
    bufferevent_free(connection);
}

static bool is_whole(const char *request)
{
    const char *body = strstr(request, "\r\n\r\n");
    const char *length = strstr(request, "Content-Length: ");

    return body != NULL && length != NULL &&
           strlen(body + 4) == strtoul(length + strlen("Content-Length: "), NULL, 10);
}

static void on_input(struct bufferevent *connection, void *argument)
{
    struct mock *mock = argument;
    struct evbuffer *input = bufferevent_get_input(connection);
    size_t size = evbuffer_get_length(input);
    char *request = scratch_alloc(size + 1);
    const char *reply = mock->replies[0];

    evbuffer_copyout(input, request, size);
    if (!is_whole(request))
        return;
    evbuffer_drain(input, size);
    mock->last_request = request;
    mock->request_count++;
    mock->replies += mock->replies[1] != NULL;
    if (strcmp(reply, MOCK_HANG_UP) == 0)
        bufferevent_free(connection);
    else
        REQUIRE(bufferevent_write(connection, reply, strlen(reply)) == 0);
}

static void on_connection(struct evconnlistener *listener, evutil_socket_t fd,
                          struct sockaddr *peer, int size, void *argument)
{
    struct bufferevent *connection =
        bufferevent_socket_new(driver_base(), fd, BEV_OPT_CLOSE_ON_FREE);
    struct mock *mock = argument;

    (void)listener, (void)peer, (void)size;
    REQUIRE(connection != NULL);
    mock->connection_count++;
    bufferevent_setcb(connection, on_input, NULL, on_closed, mock);
    bufferevent_enable(connection, EV_READ);
}

struct mock *mock_start(const char *const *replies)
{
    int port = port_reserve();
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct mock *mock = scratch_alloc(sizeof *mock);

    mock->url = scratch_printf("http://127.0.0.1:%d", port);
    mock->replies = replies;
    REQUIRE(evconnlistener_new_bind(driver_base(), on_connection, mock,
                                    LEV_OPT_REUSEABLE | LEV_OPT_CLOSE_ON_EXEC, 128,
                                    (struct sockaddr *)&address, sizeof address) != NULL);
    return mock;
}

static const char *with_double_quotes(char *text)
{
    for (char *at = text; (at = strchr(at, '\'')) != NULL;)
        *at = '"';
    return text;
}

const char *mock_reply(int status, const char *body)
{
    return with_double_quotes(scratch_printf("HTTP/1.1 %d X\r\nContent-Length: %zu\r\n\r\n%s",
                                             status, strlen(body), body));
}

const char *mock_stream(const char *body)
{
    return with_double_quotes(
        scratch_printf("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n%s", body));
}
