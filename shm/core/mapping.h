/* Mappings that stay sparse, even under mlockall. A failure gives MAP_FAILED, and sets errno. */
#ifndef SHM_CORE_MAPPING_H
#define SHM_CORE_MAPPING_H

#include <stddef.h>

enum {
    HUGE_PAGE_SIZE = 2 << 20,
};

/* Grows a mapping of one page, which may move. The page stays as it is on failure. */
char *mapping_grow(void *page, size_t size);

/*
 * mmap, without access and never locked in memory. After mlockall(MCL_FUTURE) a new mapping counts
 * against RLIMIT_MEMLOCK at its full size, but one that has been unlocked may grow freely.
 */
char *mapping_closed(void *hint, size_t size, int flags, int fd, size_t offset);

/*
 * Maps size bytes of the file and opens the first open_size. Unless another thread takes the room,
 * the address is one at which huge pages can be mapped whole.
 */
char *mapping_of_file(int fd, size_t size, size_t open_size);

#endif
