#include "cli/run/file.h"

#include "cli/run/deadline.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

/* O_NONBLOCK keeps a FIFO from waiting for a writer. */
#define OPEN_FLAGS (O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

/* The exit codes are those of flock(1). */
static int fail_open(const char *path, int error)
{
    int code = EX_NOINPUT;

    if (error == ENOMEM || error == EMFILE || error == ENFILE)
        code = EXIT_SYSTEM;
    else if (error == EROFS || error == ENOSPC)
        code = EX_CANTCREAT;
    return fail(code, "cannot open the lock file %s: %s", quoted(path), strerror(error));
}

int file_open(struct job *job, int *fd)
{
    static char name[64];
    struct stat file;

    *fd = open(job->path, O_RDONLY | O_CREAT | OPEN_FLAGS, 0666);
    if (*fd < 0 && errno == EISDIR)
        *fd = open(job->path, O_RDONLY | OPEN_FLAGS);
    if (*fd < 0 || fstat(*fd, &file) < 0)
        return fail_open(job->path, errno);
    snprintf(name, sizeof name, "file:%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    job->names[0] = name;
    return EXIT_OK;
}

static void interrupt(int number)
{
    (void)number;
}

static int lock_until(int fd, int operation, int64_t deadline_ns)
{
    int error = flock(fd, operation | LOCK_NB) < 0 ? errno : 0;

    if (error != EWOULDBLOCK || deadline_left_ms(deadline_ns) == 0)
        return -error;
    alarm_start(deadline_ns, interrupt);
    do
        error = flock(fd, operation) < 0 ? errno : 0;
    while (error == EINTR && deadline_left_ms(deadline_ns) > 0);
    alarm_stop();
    return error == EINTR ? -EWOULDBLOCK : -error;
}

int file_lock(const struct job *job, int fd)
{
    int operation = job->mode == HF_SHARE ? LOCK_SH : LOCK_EX;
    int error = lock_until(fd, operation, job->deadline_ns);
    char path[32];
    int writable;

    if (error != -EBADF)
        return error;
    /* NFS gives an exclusive lock only to a descriptor that is open for writing. */
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    writable = open(path, O_RDWR | OPEN_FLAGS);
    if (writable < 0)
        return -errno;
    error = dup3(writable, fd, O_CLOEXEC) < 0 ? -errno : 0;
    close(writable);
    return error < 0 ? error : lock_until(fd, operation, job->deadline_ns);
}
