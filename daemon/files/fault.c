#include "daemon/files/fault.h"

#include "shm/lock/peek.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RETRIES_MAX = 16 /* more than there are threads to fault on one truncation */
};

static char *_Atomic start;
static _Atomic size_t size;
static _Atomic int table_fd = -1, waker = -1;
static _Atomic unsigned retries;
static atomic_bool happened;

/*
 * Growing the file again is better than mapping private zeros over it: clients stop faulting too,
 * and a thread that sleeps on a futex in the file can still be woken.
 */
bool fault_mend_size(void)
{
    struct stat status;

    if (fstat(table_fd, &status) < 0 || (size_t)status.st_size >= size)
        return false;
    happened = true;
    return ftruncate(table_fd, (off_t)size) == 0;
}

/* Returns whether the access can be tried again. */
static bool recover(size_t offset)
{
    size_t from = offset - offset % TABLE_ALIGN;

    if (fault_mend_size())
        return true;
    peek_recover();
    /* Another thread may just have mended the size. If not, this is a hole on a full tmpfs. */
    if (happened && retries++ < RETRIES_MAX)
        return true;
    happened = true;
    return mmap(start + from, size - from, PROT_READ | PROT_WRITE,
                MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    size_t offset = (uintptr_t)info->si_addr - (uintptr_t)start;
    int saved_errno = errno;

    (void)context;
    if (info->si_code > 0 && offset < size && recover(offset)) {
        eventfd_write(waker, 1);
    } else {
        signal(number, SIG_DFL);
        raise(number);
    }
    errno = saved_errno;
}

void fault_init(int wake_fd)
{
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_NODEFER};

    waker = wake_fd;
    sigaction(SIGBUS, &action, NULL);
}

void fault_guard(const struct table *table, int fd)
{
    start = table != NULL ? (char *)table->header : NULL;
    size = table != NULL ? table->size : 0;
    table_fd = fd;
    retries = 0;
    happened = false;
}

bool fault_happened(void)
{
    return happened;
}
