/* Stands in front of glibc's allocator, so that the daemon's libraries go short as well. */
#include "tests/daemon/famine.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *old, size_t size) __asm__("__libc_realloc");

static struct famine *famine;

__attribute__((constructor)) static void attach(void)
{
    const char *path = getenv(FAMINE_VARIABLE);
    int fd = path != NULL ? open(path, O_RDWR | O_CLOEXEC) : -1;

    famine = mmap(NULL, sizeof *famine, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (famine == MAP_FAILED)
        abort();
    close(fd);
}

/* glibc's own allocations are spared: its name service crashes, as does json-c if strdup fails. */
static bool must_fail(const void *caller)
{
    Dl_info place;

    if (famine == NULL || !dladdr(caller, &place) || strstr(place.dli_fname, "/libc.") ||
        famine->countdown-- != 1)
        return false;
    famine->failures++;
    errno = ENOMEM;
    return true;
}

EXPORTED void *malloc(size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : glibc_malloc(size);
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : glibc_calloc(nmemb, size);
}

EXPORTED void *realloc(void *ptr, size_t size)
{
    return must_fail(__builtin_return_address(0)) ? NULL : glibc_realloc(ptr, size);
}

/* glibc's calls realloc from within itself, where it may be spared. */
EXPORTED void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(nmemb, size, &bytes)) {
        errno = ENOMEM;
        return NULL;
    }
    return must_fail(__builtin_return_address(0)) ? NULL : glibc_realloc(ptr, bytes);
}
