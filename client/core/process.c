#include "client/core/process.h"

#include "client/core/cancellation.h"
#include "client/core/memory.h"
#include "shm/core/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards all that follows */
static struct link owned_fds = {&owned_fds, &owned_fds};
static _Atomic uint64_t *epoch_page; /* the kernel zeroes it in a child, however that was made */
static uint64_t last_epoch;
static int holder_cancel_state;
static bool is_reserved[STDERR_FILENO + 1];

static pthread_once_t handlers_once = PTHREAD_ONCE_INIT;
static int handlers_error;

void process_lock(void)
{
    int state = cancellation_disable();

    pthread_mutex_lock(&mutex);
    holder_cancel_state = state;
}

/* Whether fd is a placeholder still, and not something that another thread has put in its place. */
static bool is_placeholder(int fd)
{
    int flags = fcntl(fd, F_GETFL);

    return flags >= 0 && (flags & O_PATH) != 0;
}

void process_unlock(void)
{
    int state = holder_cancel_state;
    int saved = errno;

    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (is_reserved[fd] && is_placeholder(fd))
            close(fd);
        is_reserved[fd] = false;
    }
    pthread_mutex_unlock(&mutex);
    cancellation_restore(&state);
    errno = saved;
}

/*
 * Moving a descriptor up after it has arrived would be too late: another thread's printf could by
 * then have overwritten the table. To read and write, an O_PATH descriptor is as good as closed.
 */
int process_reserve_standard_fds_locked(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        int placeholder;

        if (fcntl(fd, F_GETFD) >= 0)
            continue;
        placeholder = open("/", O_PATH | O_CLOEXEC);
        if (placeholder < 0)
            return -errno;
        if (placeholder <= STDERR_FILENO)
            is_reserved[placeholder] = true;
        else
            close(placeholder);
    }
    return 0;
}

void process_own_locked(struct owned_fd *out, int fd)
{
    descriptor_note(&out->descriptor, fd);
    list_push(&owned_fds, &out->in_process);
}

int process_open_locked(struct owned_fd *out, int (*open_fd)(void))
{
    int result = process_reserve_standard_fds_locked();

    if (result == 0)
        result = open_fd();
    if (result < 0)
        return result;
    process_own_locked(out, result);
    return 0;
}

void process_close_locked(struct owned_fd *owned)
{
    if (owned->descriptor.fd < 0)
        return;
    list_remove(&owned->in_process);
    if ((owned->witness == NULL || descriptor_is_ours(owned->witness)) &&
        descriptor_is_ours(&owned->descriptor))
        close(owned->descriptor.fd);
    owned->descriptor.fd = -1;
}

void process_move_locked(struct owned_fd *to, struct owned_fd *from)
{
    process_close_locked(to);
    to->descriptor = from->descriptor;
    list_replace(&from->in_process, &to->in_process);
    from->descriptor.fd = -1;
}

/* Witnesses must stay open until those that name them are closed, so that takes two rounds. */
static void enter_child(void)
{
    int saved = errno;

    for (int round = 0; round < 2; round++) {
        for (struct link *link = owned_fds.next; link != &owned_fds; link = link->next) {
            struct owned_fd *owned = CONTAINER_OF(link, struct owned_fd, in_process);

            if (owned->witness != NULL || round == 1)
                process_close_locked(owned);
        }
    }
    errno = saved;
    process_unlock();
}

static void install_handlers(void)
{
    handlers_error = -pthread_atfork(process_lock, process_unlock, enter_child);
}

int process_init(void)
{
    int error = 0;

    pthread_once(&handlers_once, install_handlers);
    if (handlers_error < 0)
        return handlers_error;
    process_lock();
    if (epoch_page == NULL)
        epoch_page =
            page_map(PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, MADV_WIPEONFORK);
    if (epoch_page == NULL)
        error = -errno;
    else if (GET(*epoch_page) == 0)
        SET(*epoch_page, ++last_epoch);
    process_unlock();
    return error;
}

uint64_t process_epoch_locked(void)
{
    return epoch_page != NULL ? GET(*epoch_page) : 0;
}

const _Atomic uint64_t *process_epoch_word(void)
{
    return epoch_page;
}
