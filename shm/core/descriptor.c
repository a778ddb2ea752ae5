#include "shm/core/descriptor.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

int descriptor_note(struct descriptor *out, int fd)
{
    struct stat file;

    *out = (struct descriptor){.fd = fd};
    if (fstat(fd, &file) < 0)
        return -errno;
    *out = (struct descriptor){fd, file.st_dev, file.st_ino, lseek(fd, 0, SEEK_CUR)};
    return 0;
}

bool descriptor_is_ours(const struct descriptor *descriptor)
{
    struct descriptor now;

    return descriptor->fd >= 0 && descriptor_note(&now, descriptor->fd) == 0 &&
           now.device == descriptor->device && now.inode == descriptor->inode &&
           now.offset == descriptor->offset;
}
