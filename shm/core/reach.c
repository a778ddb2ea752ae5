#include "shm/core/reach.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    /* Of each range, at least: small tables and light users never come back for more. */
    LEAST_OPEN_BYTES = 256 << 10,
    /* A window is opened in this many pieces at most, which bounds the kernel's list of them. */
    WINDOW_PIECES = 512,
};

/*
 * Opens bytes from..to of a region, rounded outwards to TABLE_ALIGN.
 *
 * This fails only if the process has vm.max_map_count mappings, or the kernel has no memory. Then
 * the whole region is opened, which joins mappings. No failure is passed on, since it would pose as
 * a damaged index and retire the table for everybody.
 */
static void open_bytes(char *region, size_t region_size, size_t from, size_t to)
{
    int saved = errno;

    from -= from % TABLE_ALIGN;
    if (mprotect(region + from, table_align(to) - from, PROT_READ | PROT_WRITE) < 0)
        mprotect(region, table_align(region_size), PROT_READ | PROT_WRITE);
    errno = saved;
}

/* How many of a range's items to have open for the sake of one: a quarter more, to make it rare. */
static uint32_t count_to_open(uint32_t item, uint32_t count, size_t item_size)
{
    uint32_t wanted = item + item / 4 + (uint32_t)(LEAST_OPEN_BYTES / item_size);

    return wanted < count ? wanted : count;
}

void pool_open(const struct chunk_pool *pool, uint32_t chunk)
{
    const uint32_t starts[] = {0, pool->first_shared, pool->first_kept, pool->count};
    int range = (chunk >= pool->first_shared) + (chunk >= pool->first_kept);
    uint32_t start = starts[range];
    uint32_t count;

    if (chunk >= pool->count || chunk - start < GET(pool->open[range]))
        return;
    count = count_to_open(chunk - start, starts[range + 1] - start, CHUNK_SIZE);
    open_bytes(pool->base, (size_t)pool->count * CHUNK_SIZE, (size_t)start * CHUNK_SIZE,
               (size_t)(start + count) * CHUNK_SIZE);
    SET(((struct chunk_pool *)pool)->open[range], count);
}

bool sparse_open(const struct sparse_array *array, uint32_t index, size_t item_size)
{
    uint32_t count;

    if (index >= array->count)
        return false;
    count = count_to_open(index, array->count, item_size);
    open_bytes(array->base, array->count * item_size, 0, count * item_size);
    SET(((struct sparse_array *)array)->open, count);
    return true;
}

uint32_t reports_open(char *reports, uint32_t slot_count, uint32_t slot)
{
    uint32_t count = count_to_open(slot, slot_count, REPORT_SIZE);

    open_bytes(reports, (size_t)slot_count * REPORT_SIZE, 0, (size_t)count * REPORT_SIZE);
    return count;
}

void window_open(const struct window_view *view, uint64_t start, uint64_t end)
{
    struct window_view *own = (struct window_view *)view;
    uint64_t piece = view->capacity / WINDOW_PIECES;
    size_t size = window_size(view);
    uint64_t length;
    size_t from, to;

    if (view->open_length == UINT64_MAX)
        return;
    if (piece < view->step)
        piece = view->step;
    length = end - start < view->capacity ? end - start : view->capacity;
    length = (start % piece + length + piece - 1) / piece * piece;
    start -= start % piece;
    from = start % view->capacity / view->step * TABLE_ALIGN;
    to = from + length / view->step * TABLE_ALIGN;
    open_bytes(view->base, size, from, to < size ? to : size);
    if (to > size)
        open_bytes(view->base, size, 0, to - size < size ? to - size : size);
    own->open_start = start;
    own->open_length = length;
}

void window_open_around(const struct window_view *view, const struct window *window,
                        uint64_t position)
{
    uint64_t start = GET(window->floor);
    uint64_t end = GET(window->backed);

    if (position < start)
        start = position;
    if (position >= end)
        end = position + 1;
    /* A far jump is under way, or the header is damaged. */
    if (end - start > view->capacity || end < position)
        window_open(view, position, position + 1);
    else
        window_open(view, start, end);
}
