/*
 * Memory for what grows with a spike of locks or resources. malloc may keep what is freed, so large
 * blocks are mapped on their own, and go straight back to the kernel.
 */
#ifndef CLIENT_CORE_MEMORY_H
#define CLIENT_CORE_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE static inline __attribute__((always_inline))

static inline uint32_t min_u32(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static inline uint32_t max_u32(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

/* Zeroed memory, or NULL. */
void *block_new(size_t size);
void block_free(void *block, size_t size);

/* Maps one page, with advice for madvise. NULL on failure, with errno set. */
void *page_map(int protection, int flags, int fd, int advice);

#endif
