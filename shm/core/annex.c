#include "shm/core/annex.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const uint32_t features[ANNEX_COUNT] = {
    [ANNEX_SEMAPHORES] = FEATURE_SEMAPHORES,
    [ANNEX_WAIT_NOTES] = FEATURE_WAIT_NOTES,
    [ANNEX_CLUSTER] = FEATURE_CLUSTER,
};

int table_add_annexes(const struct table *table, int fd)
{
    struct stat file;

    if (fstat(fd, &file) < 0)
        return -errno;
    /* The daemon maps the whole file, so the mapping's size is the size that the file needs. */
    if ((size_t)file.st_size < table->size && ftruncate(fd, (off_t)table->size) < 0)
        return -errno;
    for (enum annex annex = 0; annex < ANNEX_COUNT; annex++)
        atomic_fetch_or(&table->header->features, features[annex]);
    return 0;
}

int annex_open(const struct table *table, enum annex annex)
{
    struct annex_view *view = (struct annex_view *)&table->annexes[annex];
    int error;

    if (annex_is_open(table, annex))
        return 0;
    if (!(atomic_load(&table->header->features) & features[annex]))
        return -EPROTONOSUPPORT;
    error = annex == ANNEX_CLUSTER ? table_map_cluster((struct table *)table) : 0;
    if (error < 0)
        return error;
    madvise(view->base, view->size, MADV_DONTDUMP);
    if (mprotect(view->base, view->dense_size, PROT_READ | PROT_WRITE) < 0)
        return -errno;
    if (!(atomic_load(&table->header->annexes_used) & 1U << annex)) {
        error = table_back(view->base, view->dense_size);
        if (error < 0)
            return error;
        atomic_fetch_or(&table->header->annexes_used, 1U << annex);
    }
    RELEASE(view->is_open, true); /* pairs with annex_is_open in another thread */
    return 0;
}
