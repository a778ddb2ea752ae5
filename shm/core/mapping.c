#include "shm/core/mapping.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

char *mapping_grow(void *page, size_t size)
{
    munlock(page, (size_t)getpagesize());
    return mremap(page, (size_t)getpagesize(), size, MREMAP_MAYMOVE);
}

char *mapping_closed(void *hint, size_t size, int flags, int fd, size_t offset)
{
    void *page =
        mmap(hint, (size_t)getpagesize(), PROT_NONE, flags | MAP_NORESERVE, fd, (off_t)offset);
    char *base = page != MAP_FAILED ? mapping_grow(page, size) : MAP_FAILED;
    int error = errno;

    if (page != MAP_FAILED && base == MAP_FAILED)
        munmap(page, (size_t)getpagesize());
    errno = error;
    return base;
}

char *mapping_of_file(int fd, size_t size, size_t open_size)
{
    char *room = mapping_closed(NULL, size + HUGE_PAGE_SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *base;
    int error;

    if (room == MAP_FAILED)
        return MAP_FAILED;
    munmap(room, size + HUGE_PAGE_SIZE);
    base = mapping_closed(room + -(uintptr_t)room % HUGE_PAGE_SIZE, size, MAP_SHARED, fd, 0);
    if (base == MAP_FAILED)
        return MAP_FAILED;
    madvise(base, size, MADV_DONTDUMP); /* a core dump would fill every hole */
    if (mprotect(base, open_size, PROT_READ | PROT_WRITE) == 0)
        return base;
    error = errno;
    munmap(base, size);
    errno = error;
    return MAP_FAILED;
}
