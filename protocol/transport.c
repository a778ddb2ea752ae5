#include "protocol/transport.h"

#include "common/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

union control {
    struct cmsghdr align;
    char bytes[CMSG_SPACE(sizeof(int) * MESSAGE_FDS_MAX)];
};

const char *transport_path(const char *path)
{
    if (path == NULL)
        path = secure_getenv("HOLDFAST_SOCKET");
    return path != NULL ? path : TRANSPORT_DEFAULT_SOCKET;
}

int64_t transport_deadline(int64_t timeout_ms)
{
    if (timeout_ms > NO_DEADLINE / 2 / MILLISECOND_NS)
        return NO_DEADLINE;
    return clock_now_ns() + timeout_ms * MILLISECOND_NS;
}

int transport_socket(void)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    return fd < 0 ? -errno : fd;
}

int transport_connect(int fd, const char *path, int64_t deadline_ns)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);

    if (length == 0)
        return -EINVAL;
    if (length >= sizeof address.sun_path)
        return -ENAMETOOLONG;
    memcpy(address.sun_path, path, length);
    /* A unix socket cannot be polled for room in the backlog. */
    while (connect(fd, (struct sockaddr *)&address, sizeof address) < 0) {
        if (errno != EAGAIN && errno != EINTR)
            return -errno;
        if (clock_now_ns() >= deadline_ns)
            return -ETIMEDOUT;
        poll(NULL, 0, 5);
    }
    return 0;
}

int transport_wait(int fd, short events, int64_t deadline_ns)
{
    for (;;) {
        struct pollfd watched = {.fd = fd, .events = events};
        int64_t left_ns = deadline_ns - clock_now_ns();
        int64_t left_ms = left_ns <= 0 ? 0 : left_ns / MILLISECOND_NS + 1;
        int ready = poll(&watched, 1, left_ms > INT_MAX ? INT_MAX : (int)left_ms);

        if (ready > 0)
            return 0;
        if (ready < 0 && errno != EINTR)
            return -errno;
        if (left_ms == 0)
            return -ETIMEDOUT;
    }
}

int transport_send(int fd, const struct message_head *head, const void *text, const int *fds,
                   size_t fd_count)
{
    struct iovec parts[] = {{(void *)head, sizeof *head}, {(void *)text, head->text_length}};
    struct msghdr packet = {.msg_iov = parts, .msg_iovlen = 2};
    union control control = {.bytes = {0}};

    if (head->text_length > MESSAGE_TEXT_MAX || fd_count > MESSAGE_FDS_MAX)
        return -EMSGSIZE;
    if (fd_count > 0) {
        packet.msg_control = control.bytes;
        packet.msg_controllen = CMSG_SPACE(sizeof(int) * fd_count);
        control.align.cmsg_level = SOL_SOCKET;
        control.align.cmsg_type = SCM_RIGHTS;
        control.align.cmsg_len = CMSG_LEN(sizeof(int) * fd_count);
        memcpy(CMSG_DATA(&control.align), fds, sizeof(int) * fd_count);
    }
    return sendmsg(fd, &packet, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ? -errno : 0;
}

/* Keeps the first fd_count descriptors of a packet, and closes the others. */
static void take_descriptors(struct msghdr *packet, int *fds, size_t fd_count)
{
    size_t taken = 0;

    for (struct cmsghdr *part = CMSG_FIRSTHDR(packet); part; part = CMSG_NXTHDR(packet, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
            continue;
        for (size_t i = 0; i < (part->cmsg_len - CMSG_LEN(0)) / sizeof(int); i++) {
            int passed;

            memcpy(&passed, CMSG_DATA(part) + i * sizeof(int), sizeof passed);
            if (taken < fd_count)
                fds[taken++] = passed;
            else
                close(passed);
        }
    }
}

/*
 * The kernel drops descriptors without saying why: the buffer was full, the process had no free
 * number, or a security module objected. Call this while those that did arrive are still open.
 */
static int why_truncated(int fd, const struct msghdr *packet)
{
    const struct cmsghdr *part = CMSG_FIRSTHDR(packet);
    int spare;

    if (part != NULL && part->cmsg_len >= CMSG_LEN(sizeof(int) * MESSAGE_FDS_MAX))
        return -EMSGSIZE;
    spare = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (spare < 0)
        return -EMFILE;
    close(spare);
    return -TRANSPORT_DESCRIPTOR_REFUSED;
}

int transport_receive(int fd, struct message *message, int *fds, size_t fd_count)
{
    struct iovec whole = {message, sizeof message->head + MESSAGE_TEXT_MAX};
    struct msghdr packet = {.msg_iov = &whole, .msg_iovlen = 1};
    union control control;
    ssize_t size;
    int error;

    for (size_t i = 0; i < fd_count; i++)
        fds[i] = -1;
    if (fd_count > 0) {
        packet.msg_control = control.bytes;
        packet.msg_controllen = sizeof control.bytes;
    }
    size = recvmsg(fd, &packet, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    /* A peer that answered and closed without reading leaves a reset ahead of its answer. */
    if (size < 0 && errno == ECONNRESET)
        size = recvmsg(fd, &packet, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    if (size < 0)
        return -errno;
    error = size == 0 ? -ECONNRESET : message_parse(message, (size_t)size);
    if (packet.msg_flags & MSG_TRUNC)
        error = -EMSGSIZE;
    else if (packet.msg_flags & MSG_CTRUNC)
        error = fd_count > 0 ? why_truncated(fd, &packet) : -EMFILE;
    take_descriptors(&packet, fds, error == 0 ? fd_count : 0);
    return error;
}
