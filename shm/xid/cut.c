#include "shm/xid/cut.h"

enum {
    CELL_BLOCK = 16
};

_Static_assert(
    FIRST_CLIENT_SLOT % CELL_BLOCK == 0 && FIRST_CLIENT_SLOT > 0,
    "blocks end within the cells' region, and room for all slots is room for whole blocks");

typedef uint32_t lows __attribute__((vector_size(16), aligned(4), may_alias));

/*
 * A candidate may have lost its race long ago, to a session that has since finished. If it is seen
 * to have finished after the snapshot's head, the ring has it. One that nobody was given has no
 * outcome, and counts as running unless it is below a bound.
 */
static bool candidate_runs(const struct table *table, uint64_t id, uint64_t least)
{
    bool is_inner;

    return id >= least && id >= GET(table->header->xids.horizon) &&
           history_resolve(table, id, &is_inner) == OUTCOME_NONE;
}

/* Adds back what has finished since the head, for its cell may have been found empty. */
static bool add_finished(const struct table *table, struct cut *cut, uint32_t *running,
                         uint32_t capacity)
{
    _Atomic uint64_t *completed = &table->header->xids.completed;
    uint64_t end = atomic_load(completed);

    for (uint64_t at = cut->head; at <= end && at - cut->head < COMPLETION_RING_SIZE; at++) {
        uint64_t entry = ACQUIRE(*ring_entry_at(table, at)); /* keeps it ahead of the check below */
        uint64_t id = xid_widen((uint32_t)entry, cut->xmax);

        if (!ring_entry_is_for(entry, at) || ring_entry_slot(entry) == 0 || id >= cut->xmax)
            continue;
        if (cut->count == capacity)
            return false;
        running[cut->count++] = (uint32_t)id;
        cut->is_plain = false;
        cut->has_inner |= entry >> RING_INNER_SHIFT & 1;
        if (id < cut->xmin)
            cut->xmin = id;
    }
    return atomic_load(completed) - cut->head < COMPLETION_RING_SIZE;
}

/* The careful way, for a block with a candidate in it. Returns the new count. */
static size_t sift_block(const struct table *table, const _Atomic uint64_t *cells, uint64_t least,
                         uint32_t *running, size_t count, uint64_t *flags)
{
    for (int i = 0; i < CELL_BLOCK; i++) {
        uint64_t cell = GET(cells[i]);

        if (cell != 0 &&
            (!(cell & CELL_CANDIDATE) || candidate_runs(table, cell >> CELL_SHIFT, least)))
            running[count++] = (uint32_t)(cell >> CELL_SHIFT);
        *flags |= cell;
    }
    return count;
}

/* Candidates are rare, so a block is first copied without a branch, as if it had none. */
static size_t copy_cells(const struct table *table, uint32_t used, uint64_t least,
                         uint32_t *running, uint64_t *flags)
{
    size_t count = 0;

    /* The last block may reach past the slots, into the empty rest of the cells' region. */
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < used; slot += CELL_BLOCK) {
        const _Atomic uint64_t *cells = &table->xid_cells[slot];
        size_t before = count;
        uint64_t seen = 0;

#pragma GCC unroll 16
        for (int i = 0; i < CELL_BLOCK; i++) {
            uint64_t cell = GET(cells[i]);

            seen |= cell;
            __asm__("" : "+r"(seen)); /* or gcc keeps every cell until the end, on the stack */
            running[count] = (uint32_t)(cell >> CELL_SHIFT);
            count += cell != 0;
        }
        if (seen & CELL_CANDIDATE)
            count = sift_block(table, cells, least, running, before, flags);
        else
            *flags |= seen;
    }
    return count;
}

/* The least of xmax and the ids. */
static inline __attribute__((always_inline)) uint64_t least_id(const uint32_t *ids, size_t count,
                                                               uint64_t xmax)
{
    typedef int32_t ages __attribute__((vector_size(16)));
    int32_t age = 0;
    size_t done = 0;

    if (count >= 24) {
        ages oldest[2] = {{0}, {0}};

        for (; done + 8 <= count; done += 8) {
#pragma GCC unroll 2
            for (size_t half = 0; half < 2; half++) {
                ages these = (ages)((uint32_t)xmax - *(const lows *)&ids[done + 4 * half]);

                oldest[half] ^= (oldest[half] ^ these) & (these > oldest[half]);
            }
        }
        oldest[0] ^= (oldest[0] ^ oldest[1]) & (oldest[1] > oldest[0]);
        for (size_t i = 0; i < 4; i++)
            age = oldest[0][i] > age ? oldest[0][i] : age;
    }
    for (; done < count; done++) {
        int32_t next = (int32_t)((uint32_t)xmax - ids[done]);

        age = next > age ? next : age;
    }
    return xmax - (uint64_t)age;
}

bool xid_cut(const struct table *table, struct cut *cut, uint32_t *running, uint32_t capacity)
{
    uint64_t xmax = xid_next(table);
    uint32_t used = table_slots_used(table);
    uint64_t flags = 0;
    size_t count;

    if (used > capacity) {
        cut->count = used;
        return false;
    }
    count = copy_cells(table, used, cut->xmin, running, &flags);
    atomic_thread_fence(memory_order_acquire); /* pairs with every change of a cell */
    *cut = (struct cut){.head = cut->head,
                        .xmin = least_id(running, count, xmax),
                        .xmax = xmax,
                        .count = (uint32_t)count,
                        .has_inner = flags & CELL_HAS_INNER,
                        .is_plain = !(flags & CELL_CANDIDATE) && xid_next(table) == xmax};
    return add_finished(table, cut, running, capacity);
}

/* Where an id is, or count. It reads up to 15 places beyond that. */
static size_t find_id(const uint32_t *ids, size_t from, size_t count, uint32_t id)
{
    typedef uint64_t halves __attribute__((vector_size(16)));

    for (; from + 4 < count; from += 16) {
        const lows *block = (const lows *)&ids[from];
        halves found =
            (halves)((block[0] == id) | (block[1] == id) | (block[2] == id) | (block[3] == id));

        if ((found[0] | found[1]) != 0)
            break;
    }
    while (from < count && ids[from] != id)
        from++;
    return from < count ? from : count;
}

/* Whether each entry between two heads finishes one outermost id, and nothing else. */
static bool are_plain(const struct table *table, uint64_t from, uint64_t to)
{
    for (uint64_t at = from; at < to; at++) {
        uint64_t entry = ACQUIRE(*ring_entry_at(table, at)); /* ahead of the caller's last check */

        if (ring_entry_slot(entry) == 0 || entry >> RING_INNER_SHIFT & 1)
            return false;
    }
    return true;
}

/*
 * Every number that the counter has passed is taken for an id that runs until the ring has it.
 * Those that end in another way leave a sign, at which this gives up:
 *
 * - An inner id aborts with an entry that has no slot, or else ends with its outermost id, whose
 *   entry says that it had inner ids. One that is thrown away counts as running until then. That
 *   does no harm, since nobody is told of it and its outermost id is lower.
 * - For an id whose session died while drawing it, the reaper makes an entry that has no slot.
 * - Those that were skipped are below skipped_to, which xid_cut_reach has checked.
 */
bool xid_cut_advance(const struct table *table, struct cut *cut, uint64_t head, uint64_t xmax,
                     uint32_t *running)
{
    size_t count = cut->count;
    size_t first_new = count; /* no id from cut->xmax on is before this place */
    bool has_lost_xmin = false;

    if (!are_plain(table, cut->head, head))
        return false;
    for (uint64_t id = cut->xmax; id < xmax; id++)
        running[count++] = (uint32_t)id;
    for (uint64_t at = cut->head; at < head; at++) {
        uint64_t entry = ACQUIRE(*ring_entry_at(table, at)); /* keeps it ahead of the check below */
        uint64_t id = xid_widen((uint32_t)entry, xmax);
        size_t place = find_id(running, id >= cut->xmax ? first_new : 0, count, (uint32_t)id);

        if (place == count)
            return false;
        running[place] = running[--count];
        first_new = place < first_new ? place : first_new;
        has_lost_xmin |= id == cut->xmin;
    }
    if (atomic_load(&table->header->xids.completed) - cut->head >= COMPLETION_RING_SIZE)
        return false;
    cut->head = head;
    cut->xmax = xmax;
    cut->count = (uint32_t)count;
    if (has_lost_xmin)
        cut->xmin = least_id(running, count, xmax);
    return true;
}
