#include "tests/client/session/spy.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>

struct spy spy;

int __real_connect(int fd, const struct sockaddr *address, socklen_t size);
int __wrap_connect(int fd, const struct sockaddr *address, socklen_t size);
ssize_t __real_sendmsg(int fd, const struct msghdr *packet, int flags);
ssize_t __wrap_sendmsg(int fd, const struct msghdr *packet, int flags);
ssize_t __real_recvmsg(int fd, struct msghdr *packet, int flags);
ssize_t __wrap_recvmsg(int fd, struct msghdr *packet, int flags);
int __real_madvise(void *start, size_t size, int advice);
int __wrap_madvise(void *start, size_t size, int advice);

int __wrap_madvise(void *start, size_t size, int advice)
{
    void (*hook)(void) = spy.before_unback;

    if (advice == MADV_REMOVE && hook != NULL) {
        spy.before_unback = NULL;
        hook();
    }
    return __real_madvise(start, size, advice);
}

int __wrap_connect(int fd, const struct sockaddr *address, socklen_t size)
{
    int result = __real_connect(fd, address, size);

    spy.connects++;
    return result;
}

ssize_t __wrap_sendmsg(int fd, const struct msghdr *packet, int flags)
{
    const struct message_head *head = packet->msg_iov[0].iov_base;

    if (head->type == MESSAGE_HELLO)
        spy.hello = *head;
    return __real_sendmsg(fd, packet, flags);
}

ssize_t __wrap_recvmsg(int fd, struct msghdr *packet, int flags)
{
    ssize_t size;

    if (spy.drops_descriptors)
        packet->msg_controllen = 0;
    size = __real_recvmsg(fd, packet, flags);
    if (spy.after_receive != NULL)
        spy.after_receive();
    if (!spy.loses_answers)
        return size;
    errno = ETIMEDOUT;
    return -1;
}
