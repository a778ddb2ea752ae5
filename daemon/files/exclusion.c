#include "daemon/files/exclusion.h"

#include "daemon/base/descriptor.h"
#include "daemon/base/log.h"
#include "daemon/base/problem.h"
#include "daemon/base/thread.h"
#include "protocol/transport.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/un.h>

enum {
    /* A daemon that was just killed keeps its flocks until the kernel has torn it down. */
    LOCK_TRIES = 50,
    LOCK_PAUSE_MS = 10,
};

static int lock_with_retries(int fd)
{
    for (int tries = 1; flock(fd, LOCK_EX | LOCK_NB) < 0; tries++) {
        if (errno != EWOULDBLOCK || tries == LOCK_TRIES)
            return -errno;
        poll(NULL, 0, LOCK_PAUSE_MS);
    }
    return 0;
}

/* Whether another daemon listens in the directory. This finds one in any PID namespace. */
static bool has_listener(const struct exclusion *exclusion, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    CLOSED_ON_RETURN int fd = transport_socket();
    socklen_t size = sizeof(struct ucred);
    struct ucred listener;

    snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", path);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return errno == EAGAIN && !exclusion->socket_is_inherited;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &listener, &size) == 0 && listener.pid == getpid())
        return false;
    /* A daemon that binds its own socket does so under a name that ends in a tilde. */
    size = sizeof address;
    return !exclusion->socket_is_inherited ||
           (getpeername(fd, (struct sockaddr *)&address, &size) == 0 &&
            memmem(address.sun_path, sizeof address.sun_path, "/socke~", sizeof "/socke~") != NULL);
}

/* Anyone can give a process that name, so it must also be of a user who could serve from here. */
static bool is_daemon(long pid, const struct stat *directory)
{
    CLOSED_ON_RETURN int fd = -1;
    char path[64], name[32] = "";
    struct stat process;

    snprintf(path, sizeof path, "/proc/%ld/", pid);
    if (pid == getpid() || stat(path, &process) < 0 ||
        (process.st_uid != 0 && process.st_uid != geteuid() && process.st_uid != directory->st_uid))
        return false;
    snprintf(path, sizeof path, "/proc/%ld/comm", pid);
    fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read(fd, name, sizeof name - 1) > 0 && strstr(name, "holdfastd") != NULL;
}

/* Whether /proc/locks shows a daemon as the holder. This finds one that does not listen yet. */
static bool is_held_by_daemon(const struct stat *directory)
{
    FILE *locks = fopen("/proc/locks", "re");
    char line[256], file[64];
    bool found = false;

    if (locks == NULL)
        return false;
    snprintf(file, sizeof file, " %02x:%02x:%ju ", major(directory->st_dev),
             minor(directory->st_dev), (uintmax_t)directory->st_ino);
    /* A line reads "1: FLOCK  ADVISORY  WRITE 1234 00:1a:567 0 EOF". */
    while (!found && fgets(line, sizeof line, locks) != NULL) {
        const char *mode = strstr(line, " WRITE ");

        found = mode != NULL && strstr(line, ": FLOCK ") != NULL && strstr(mode, file) != NULL &&
                is_daemon(strtol(mode + strlen(" WRITE "), NULL, 10), directory);
    }
    fclose(locks);
    return found;
}

/*
 * Whether the process that has the directory's flock is a daemon. In a directory that other users
 * cannot read, any holder counts as one.
 */
static bool has_daemon(const struct exclusion *exclusion, int directory_fd, const char *path)
{
    struct stat directory;

    return fstat(directory_fd, &directory) < 0 ||
           (!exclusion->contested && (directory.st_mode & (S_IRGRP | S_IROTH)) == 0) ||
           has_listener(exclusion, path) || is_held_by_daemon(&directory);
}

/* The flock belongs to the open file description, so it outlasts this copy of the descriptor. */
static void await_flock(void *arg)
{
    int *fd = arg;

    while (flock(*fd, LOCK_SH) < 0 && errno == EINTR)
        continue;
    close(*fd);
    free(fd);
}

/* A shared flock is enough to keep 0.1 out, and can be had beside another shared one. */
static int queue_for_flock(int directory_fd)
{
    pthread_t thread;
    int *fd, error;

    if (flock(directory_fd, LOCK_SH | LOCK_NB) == 0)
        return 0;
    fd = malloc(sizeof *fd);
    if (fd == NULL)
        return -ENOMEM;
    *fd = fcntl(directory_fd, F_DUPFD_CLOEXEC, 0);
    if (*fd >= 0 && thread_start(&thread, "hf-flock", await_flock, fd) == 0)
        return -pthread_detach(thread);
    error = *fd < 0 ? -EMFILE : -ENOMEM;
    descriptor_close(fd);
    free(fd);
    return error;
}

static int lock_file(struct exclusion *exclusion, int directory_fd)
{
    const int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY;
    CLOSED_ON_RETURN int fd = openat(directory_fd, LOCK_FILE_NAME, flags | O_CREAT | O_EXCL, 0600);
    struct stat directory;
    int error;

    /* One run as root must not leave a file that keeps the service's own user out. */
    if (fd >= 0 && geteuid() == 0 && fstat(directory_fd, &directory) == 0 &&
        fchown(fd, directory.st_uid, (gid_t)-1) < 0)
        log_message(LOG_INFO, LOCK_FILE_NAME " stays root's: %s", strerror(errno));
    if (fd < 0 && errno == EEXIST)
        fd = openat(directory_fd, LOCK_FILE_NAME, flags);
    error = fd < 0 ? -errno : lock_with_retries(fd);
    if (error < 0)
        return error;
    descriptor_close(&exclusion->file_fd);
    exclusion->file_fd = descriptor_take(&fd);
    return 0;
}

int exclusion_take(struct exclusion *exclusion, int directory_fd, const char *path)
{
    int error = lock_with_retries(directory_fd);
    bool contested = error == -EWOULDBLOCK;

    exclusion->contested = false;
    if (error < 0 && (!contested || has_daemon(exclusion, directory_fd, path)))
        return error;
    error = lock_file(exclusion, directory_fd);
    if (error < 0 || !contested)
        return error;
    exclusion->contested = true;
    log_message(LOG_WARNING, "a process that is no holdfastd has a flock on %s; going on",
                SHOWN(path));
    return queue_for_flock(directory_fd);
}

/*
 * A daemon of version 0.1 can win a contested flock:
 *
 * 1. The process that had the flock unlocks, and the kernel wakes await_flock.
 * 2. Before that runs, the 0.1 daemon takes the flock.
 * 3. It puts its socket in the directory. This daemon sees that change, calls this function,
 *    and exits.
 */
bool exclusion_renew(struct exclusion *exclusion, int directory_fd, const char *path)
{
    struct stat file;

    if (exclusion->contested && flock(directory_fd, LOCK_SH | LOCK_NB) < 0 &&
        has_daemon(exclusion, directory_fd, path))
        return false;
    if (exclusion->file_fd < 0 || fstat(exclusion->file_fd, &file) < 0 || file.st_nlink > 0)
        return true;
    return lock_file(exclusion, directory_fd) != -EWOULDBLOCK;
}
