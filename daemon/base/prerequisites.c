#include "daemon/base/prerequisites.h"

#include "common/kernel.h"
#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "shm/cluster/host.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

/* For a call that makes a descriptor, which is closed again. */
static bool refused_descriptor(int fd)
{
    descriptor_close(&(int){fd});
    return kernel_refused(fd);
}

static const char *missing_call(int socket)
{
    struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    const char *missing = kernel_missing_call();
    sigset_t none;
    char byte;

    sigemptyset(&none);
    if (missing != NULL)
        return missing;
    if (kernel_refused(fcntl(socket, F_OFD_GETLK, &range)))
        return "fcntl(F_OFD_GETLK)";
    if (kernel_refused(flock(socket, LOCK_UN)))
        return "flock";
    if (kernel_refused(getrandom(&byte, 1, GRND_INSECURE)))
        return "getrandom(GRND_INSECURE)";
    if (refused_descriptor(epoll_create1(EPOLL_CLOEXEC)))
        return "epoll_create1";
    if (refused_descriptor(eventfd(0, EFD_CLOEXEC)))
        return "eventfd2";
    if (refused_descriptor(signalfd(-1, &none, SFD_CLOEXEC)))
        return "signalfd4";
    if (refused_descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)))
        return "timerfd_create";
    return NULL;
}

static void warn(const char *call, const char *consequence)
{
    log_event(NULL, LOG_WARNING, &(struct log_fields){.event = "kernel"},
              "this kernel or sandbox lacks %s, so %s", call, consequence);
}

static void warn_of_optional_calls(int socket)
{
    socklen_t size = 0;

    if (kernel_refused(getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size)))
        warn("getsockopt(SO_PEERGROUPS)", "supplementary groups admit nobody; use allow_users");
    if (refused_descriptor(inotify_init1(IN_CLOEXEC)))
        warn("inotify_init1", "removed files and the ends of some sessions are found by polling");
}

bool prerequisites_check(struct problem *problem)
{
    int pair[2] = {-1, -1};
    const char *missing = "socketpair(SOCK_SEQPACKET)";

    if (!kernel_refused(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair)))
        missing = missing_call(pair[0]);
    if (missing == NULL)
        warn_of_optional_calls(pair[0]);
    /* Without /proc this fails, and at worst reports are wrong about a cluster's times. */
    (void)cluster_clock_init();
    descriptor_close(&pair[0]);
    descriptor_close(&pair[1]);
    return missing == NULL ||
           problem_set(problem,
                       "this kernel or sandbox lacks %s; holdfast needs Linux 5.14 or later, and "
                       "any seccomp filter or sandbox must allow that call",
                       missing);
}
