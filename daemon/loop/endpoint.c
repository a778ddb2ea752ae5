#include "daemon/loop/endpoint.h"

#include "daemon/base/descriptor.h"
#include "daemon/base/systemd.h"
#include "protocol/transport.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

bool endpoint_init(struct endpoint *endpoint, const char *runtime_dir, bool may_inherit,
                   struct problem *problem)
{
    int count = may_inherit ? sd_listen_fds(1) : 0;

    *endpoint = (struct endpoint){.fd = -1, .inherited = count > 0};
    if (count < 0 && !HAS_SYSTEMD)
        return problem_set(problem,
                           "this holdfastd was built without libsystemd, so it cannot take "
                           "a socket from the service manager; start it directly");
    if (count > 1 ||
        (count == 1 && sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_SEQPACKET, 1, NULL, 0) <= 0))
        return problem_set(problem, "the service manager must pass exactly one listening socket, "
                                    "from ListenSequentialPacket=");
    if (count == 1) {
        endpoint->fd = SD_LISTEN_FDS_START;
        return fcntl(endpoint->fd, F_SETFL, O_NONBLOCK) == 0 ||
               problem_set(problem, "cannot use the inherited socket: %s", strerror(errno));
    }
    if ((size_t)snprintf(endpoint->path, sizeof endpoint->path, "%s/socket", runtime_dir) >=
        sizeof endpoint->path)
        return problem_set(problem,
                           "%s/socket is longer than the %zu bytes that a socket's path may have; "
                           "choose a shorter --runtime-dir",
                           SHOWN(runtime_dir), sizeof endpoint->path - 1);
    return true;
}

bool endpoint_is_bound(const struct endpoint *endpoint)
{
    struct stat status;

    return endpoint->inherited ||
           (endpoint->fd >= 0 && lstat(endpoint->path, &status) == 0 &&
            status.st_dev == endpoint->device && status.st_ino == endpoint->inode);
}

/*
 * The socket gets its final name only once it listens, so whoever sees it can connect. Its mode
 * lets everyone connect, because a refusal by the daemon can say what to do and the kernel's
 * cannot.
 */
bool endpoint_bind(struct endpoint *endpoint, struct problem *problem)
{
    struct sockaddr_un draft = {.sun_family = AF_UNIX};
    CLOSED_ON_RETURN int fd = transport_socket();
    struct stat status;

    memcpy(draft.sun_path, endpoint->path, sizeof draft.sun_path);
    draft.sun_path[strlen(draft.sun_path) - 1] = '~';
    unlink(draft.sun_path);
    if (fd < 0 || bind(fd, (struct sockaddr *)&draft, sizeof draft) < 0 ||
        chmod(draft.sun_path, 0666) < 0 || listen(fd, INT_MAX) < 0 ||
        lstat(draft.sun_path, &status) < 0 || rename(draft.sun_path, endpoint->path) < 0) {
        problem_set(problem, "cannot listen on %s: %s", SHOWN(endpoint->path),
                    strerror(fd < 0 ? -fd : errno));
        unlink(draft.sun_path);
        return false;
    }
    descriptor_close(&endpoint->fd);
    endpoint->fd = descriptor_take(&fd);
    endpoint->device = status.st_dev;
    endpoint->inode = status.st_ino;
    return true;
}

void endpoint_deinit(struct endpoint *endpoint)
{
    if (!endpoint->inherited && endpoint_is_bound(endpoint))
        unlink(endpoint->path);
    descriptor_close(&endpoint->fd);
}
