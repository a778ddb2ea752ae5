#include "shm/recovery/stray.h"

#include "shm/lock/report.h"
#include "shm/xid/horizon.h"

#include <unistd.h>

enum {
    PIECE_BYTES = 16 << 20, /* a few milliseconds' work */
    REPORT_RUNS = 64,       /* looked at in one call */
    /* A session may have backed the step at window.backed, and be about to count it. */
    SPARED_STEPS = 2,
};

/* How far after start the first backed byte is, or at least size. It backs nothing by looking. */
static size_t distance_to_data(const struct table *table, int fd, const char *start, size_t size)
{
    off_t offset = start - (const char *)table->header;
    off_t found = lseek(fd, offset, SEEK_DATA);

    return found < 0 ? size : (size_t)(found - offset);
}

static void unback(struct strays *strays, char *start, size_t size)
{
    if (!table_unback(start, size))
        strays->cannot_unback = true;
}

/* A victim reads its report after its wait has ended, and before it begins another. */
static bool report_is_needed(const struct slot *slot)
{
    uint64_t report = GET(slot->report_serial);

    /* These pair with slot_free and wait_begin, which come after the victim's reading. */
    return report != 0 && ACQUIRE(slot->state) != SLOT_FREE &&
           ACQUIRE(slot->wait_serial) <= report + 1;
}

static bool give_back_reports(struct strays *strays, const struct table *table, int fd)
{
    size_t budget = PIECE_BYTES / REPORT_SIZE;
    size_t slot = strays->next_report;

    for (int runs = 0; runs < REPORT_RUNS && budget > 0 && slot < table->slot_count; runs++) {
        size_t count = 0;

        slot += distance_to_data(table, fd, table->reports + slot * REPORT_SIZE,
                                 (table->slot_count - slot) * REPORT_SIZE) /
                REPORT_SIZE;
        reports_lock();
        while (count < budget && slot + count < table->slot_count &&
               !report_is_needed(&table->slots[slot + count]))
            count++;
        if (count > 0)
            unback(strays, table->reports + slot * REPORT_SIZE, count * REPORT_SIZE);
        reports_unlock();
        slot += count > 0 ? count : 1;
        budget -= count;
    }
    strays->next_report = slot < table->slot_count ? (uint32_t)slot : 0;
    return strays->next_report != 0;
}

/* Finds backed steps between the window's two ends. Returns their size, or 0. */
static size_t find_stray_steps(const struct table *table, enum window_kind kind, int fd, char **out)
{
    const struct window_view *view = &table->windows[kind];
    const struct window *window = window_of(table, kind);
    uint64_t zeroed = ACQUIRE(window->zeroed); /* pairs with zero_below */
    uint64_t backed = atomic_load(&window->backed);
    uint64_t end = zeroed + view->capacity;
    uint64_t at = backed + SPARED_STEPS * view->step;

    if (backed - zeroed > view->capacity || (zeroed | backed) % view->step != 0)
        return 0;
    while (at < end) {
        uint64_t to_lap_end = view->capacity - at % view->capacity;
        uint64_t length = end - at < to_lap_end ? end - at : to_lap_end;
        size_t size = length / view->step * TABLE_ALIGN;
        size_t skipped = distance_to_data(table, fd, window_step(view, at), size);

        if (skipped < size) {
            skipped -= skipped % TABLE_ALIGN;
            *out = window_step(view, at) + skipped;
            return size - skipped < PIECE_BYTES ? size - skipped : PIECE_BYTES;
        }
        at += length;
    }
    return 0;
}

/*
 * The unused part of a ring is also what it grows into, so the counter must stand still. Otherwise:
 *   1. The daemon finds a step unused, and is stopped.
 *   2. Sessions draw ids, and store their outcomes in that step.
 *   3. The daemon goes on, and erases them.
 */
static bool give_back_steps(struct strays *strays, const struct table *table, enum window_kind kind,
                            int fd)
{
    char *start;
    size_t size;

    if (find_stray_steps(table, kind, fd, &start) == 0 || !xid_freeze(table))
        return false;
    size = find_stray_steps(table, kind, fd, &start);
    if (size > 0)
        unback(strays, start, size);
    xid_thaw(table);
    return true;
}

bool strays_give_back(struct strays *strays, const struct table *table, int fd)
{
    bool has_more;

    if (strays->cannot_unback || table_is_retired(table))
        return false;
    has_more = give_back_reports(strays, table, fd);
    return give_back_steps(strays, table, WINDOW_HISTORY, fd) ||
           give_back_steps(strays, table, WINDOW_INNER, fd) || has_more;
}
