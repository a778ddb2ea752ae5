/* Ownership of file descriptors. A negative one is none. */
#ifndef DAEMON_BASE_DESCRIPTOR_H
#define DAEMON_BASE_DESCRIPTOR_H

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Closes the descriptor, if there is one, and sets the variable to -1. It keeps errno. */
static inline void descriptor_close(int *fd)
{
    int saved_errno = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved_errno;
}

/* Moves a descriptor out of a variable. */
static inline int descriptor_take(int *fd)
{
    int taken = *fd;

    *fd = -1;
    return taken;
}

/* Opens descriptors 0 to 2 if closed. Otherwise the table could become 2, and get the log. */
static inline void descriptor_fill_standard(void)
{
    int fd;

    do
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

#define CLOSED_ON_RETURN __attribute__((cleanup(descriptor_close)))

#endif
