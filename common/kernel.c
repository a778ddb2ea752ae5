#include "common/kernel.h"

#include <errno.h>
#include <linux/futex.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* since Linux 5.14 */
#endif

bool kernel_refused(long result)
{
    return result == -1 && (errno == ENOSYS || errno == EINVAL || errno == EPERM ||
                            errno == EACCES || errno == EOPNOTSUPP || errno == ENOPROTOOPT);
}

/* page is private and zero, so the wait for it to be 1 returns at once. */
static const char *try_calls(void *page, size_t size)
{
    if (kernel_refused(madvise(page, size, MADV_WIPEONFORK)))
        return "madvise(MADV_WIPEONFORK)";
    if (kernel_refused(madvise(page, size, MADV_DONTFORK)))
        return "madvise(MADV_DONTFORK)";
    if (kernel_refused(madvise(page, size, MADV_POPULATE_WRITE)))
        return "madvise(MADV_POPULATE_WRITE)";
    if (kernel_refused((intptr_t)mremap(page, size, size, MREMAP_MAYMOVE)))
        return "mremap";
    if (kernel_refused(
            syscall(SYS_futex, page, FUTEX_WAIT_BITSET, 1, NULL, NULL, FUTEX_BITSET_MATCH_ANY)))
        return "futex(FUTEX_WAIT_BITSET)";
    return NULL;
}

const char *kernel_missing_call(void)
{
    int saved_errno = errno;
    size_t size = (size_t)getpagesize();
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const char *missing = NULL;

    if (page != MAP_FAILED) {
        missing = try_calls(page, size);
        munmap(page, size);
    }
    errno = saved_errno;
    return missing;
}
