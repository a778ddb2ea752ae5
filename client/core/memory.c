#include "client/core/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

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
