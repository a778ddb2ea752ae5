#include "process/sentinel_loop.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

bool sentinel_send(int fd, unsigned char byte)
{
    return send(fd, &byte, 1, MSG_NOSIGNAL) == 1;
}

bool sentinel_serve(void)
{
    struct pollfd fds[] = {{.fd = SENTINEL_SOCKET_FD, .events = POLLIN},
                           {.fd = SENTINEL_SIGNAL_FD, .events = POLLIN}};
    char question;

    while (fds[0].revents == 0) {
        struct signalfd_siginfo info;

        if (poll(fds, 2, -1) < 0)
            continue;
        while (read(SENTINEL_SIGNAL_FD, &info, sizeof info) > 0)
            sentinel_send(SENTINEL_SOCKET_FD, (unsigned char)info.ssi_signo);
    }
    return read(SENTINEL_SOCKET_FD, &question, 1) == 1 && sentinel_send(SENTINEL_SOCKET_FD, 0);
}
