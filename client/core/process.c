#include "client/core/process.h"

#include "client/core/cancellation.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct mapping {
    struct link link;
    struct table table;
    uint64_t device, inode;
    size_t users;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards all that follows */
static struct link sessions = {&sessions, &sessions};
static struct link owned_fds = {&owned_fds, &owned_fds};
static struct link mappings = {&mappings, &mappings};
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

int process_open(struct descriptor *out, int (*open_fd)(void))
{
    int result;

    process_lock();
    result = process_reserve_standard_fds_locked();
    if (result == 0)
        result = open_fd();
    if (result >= 0)
        descriptor_note(out, result);
    process_unlock();
    return result < 0 ? result : 0;
}

static void descriptor_close(struct descriptor *descriptor)
{
    if (descriptor_is_ours(descriptor))
        close(descriptor->fd);
    descriptor->fd = -1;
}

int process_open_locked(struct owned_fd *out, int (*open_fd)(void))
{
    int result = process_reserve_standard_fds_locked();

    if (result == 0)
        result = open_fd();
    if (result < 0)
        return result;
    descriptor_note(&out->descriptor, result);
    list_push(&owned_fds, &out->in_process);
    return 0;
}

void process_close_locked(struct owned_fd *owned)
{
    if (owned->descriptor.fd < 0)
        return;
    list_remove(&owned->in_process);
    if (owned->witness != NULL && !descriptor_is_ours(owned->witness))
        owned->descriptor.fd = -1;
    descriptor_close(&owned->descriptor);
}

/* The socket goes last, since its end is what makes the daemon look at the rest. */
static void close_descriptors(hf_session *s)
{
    descriptor_close(&s->liveness_file);
    descriptor_close(&s->socket);
}

static void enter_child(void)
{
    int saved = errno;

    while (!list_is_empty(&owned_fds))
        process_close_locked(CONTAINER_OF(owned_fds.next, struct owned_fd, in_process));
    for (struct link *link = sessions.next; link != &sessions; link = link->next)
        close_descriptors(CONTAINER_OF(link, hf_session, in_process));
    errno = saved;
    process_unlock();
}

static void install_handlers(void)
{
    handlers_error = -pthread_atfork(process_lock, process_unlock, enter_child);
}

/* Maps one page with some advice. NULL on failure, with errno set. */
static void *map_page(int protection, int flags, int fd, int advice)
{
    void *page = mmap(NULL, (size_t)getpagesize(), protection, flags, fd, 0);
    int error;

    if (page == MAP_FAILED)
        return NULL;
    if (madvise(page, (size_t)getpagesize(), advice) == 0)
        return page;
    error = errno;
    munmap(page, (size_t)getpagesize());
    errno = error;
    return NULL;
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
            map_page(PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, MADV_WIPEONFORK);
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

int process_add(hf_session *s)
{
    int error = process_init();

    if (error < 0)
        return error;
    s->socket.fd = s->liveness_file.fd = s->readiness.event.descriptor.fd = -1;
    s->readiness.event.witness = &s->socket;
    process_lock();
    s->process_epoch = epoch_page;
    s->epoch = s->open_epoch = last_epoch;
    list_push(&sessions, &s->in_process);
    process_unlock();
    return 0;
}

void process_remove(hf_session *s)
{
    struct mapping *mapping = s->mapping;

    process_lock();
    list_remove(&s->in_process);
    if (s->liveness != NULL && !session_is_forked(s))
        munmap((void *)s->liveness, (size_t)getpagesize());
    process_close_locked(&s->readiness.event);
    close_descriptors(s);
    if (mapping != NULL && --mapping->users == 0) {
        list_remove(&mapping->link);
        table_detach(&mapping->table);
        free(mapping);
    }
    process_unlock();
}

static struct mapping *find_mapping(const struct stat *file)
{
    for (struct link *link = mappings.next; link != &mappings; link = link->next) {
        struct mapping *mapping = CONTAINER_OF(link, struct mapping, link);

        if (mapping->device == file->st_dev && mapping->inode == file->st_ino)
            return mapping;
    }
    return NULL;
}

int process_map_table_locked(hf_session *s, int fd, uint32_t slot)
{
    struct mapping *mapping;
    struct stat file;

    if (fstat(fd, &file) < 0)
        return -errno;
    mapping = find_mapping(&file);
    if (mapping == NULL) {
        int error;

        mapping = calloc(1, sizeof *mapping);
        error = mapping != NULL ? table_attach_closed(&mapping->table, fd) : -ENOMEM;
        if (error < 0) {
            free(mapping);
            return error;
        }
        mapping->device = file.st_dev;
        mapping->inode = file.st_ino;
        list_push(&mappings, &mapping->link);
    }
    mapping->users++;
    s->mapping = mapping;
    table_reach_slot(&mapping->table, slot);
    s->table = mapping->table;
    return 0;
}

int process_map_windows(hf_session *s)
{
    struct table *table = &s->mapping->table;
    int error;

    process_lock();
    error = table_map_windows(table);
    memcpy(s->table.windows, table->windows, sizeof table->windows);
    process_unlock();
    return error;
}

/* The mapping keeps the session alive if the program closes every descriptor. */
int process_map_liveness_locked(hf_session *s)
{
    s->liveness = map_page(PROT_READ, MAP_SHARED, s->liveness_file.fd, MADV_DONTFORK);
    return s->liveness != NULL ? 0 : -errno;
}
