#include "client/core/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAPPED_FROM = 32768
};

void *block_new(size_t size)
{
    void *block;

    if (size < MAPPED_FROM)
        return calloc(1, size);
    block =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return block != MAP_FAILED ? block : NULL;
}

void block_free(void *block, size_t size)
{
    if (size < MAPPED_FROM)
        free(block);
    else if (block != NULL)
        munmap(block, size);
}

void *page_map(int protection, int flags, int fd, int advice)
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
