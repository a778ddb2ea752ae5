#include "daemon/base/small_file.h"

#include "daemon/base/descriptor.h"

#include <fcntl.h>

ssize_t small_file_read(const char *path, char *text, size_t room)
{
    /* Opening a FIFO that has no writer must not wait, though reading a pipe may. */
    CLOSED_ON_RETURN int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    ssize_t size = 0;

    if (fd < 0 || fcntl(fd, F_SETFL, 0) < 0)
        return -errno;
    while ((size_t)size < room) {
        ssize_t got = read(fd, text + size, room - (size_t)size);

        if (got < 0)
            return -errno;
        if (got == 0)
            break;
        size += got;
    }
    return size;
}
