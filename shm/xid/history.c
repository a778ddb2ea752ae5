#include "shm/xid/history.h"

void history_set(const struct table *table, uint64_t id, enum outcome outcome)
{
    if (history_has(table, id))
        atomic_fetch_or_explicit(history_word(table, id),
                                 (uint64_t)(outcome & 3) << id % OUTCOMES_PER_WORD * 2,
                                 memory_order_release); /* pairs with history_get */
}

uint64_t inner_search(const struct table *table, uint64_t id, uint64_t *end)
{
    uint64_t low = ACQUIRE(window_of(table, WINDOW_INNER)->floor); /* keeps it ahead of the end */
    uint64_t high = ACQUIRE(table->header->xids.inner_count);      /* pairs with inner_advance */

    if (high - low > table->windows[WINDOW_INNER].capacity)
        high = low;
    *end = high;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;

        if (xid_widen((uint32_t)(GET(inner_at(table, middle)->ids) >> 32), id) < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* An id's entry in the log, and its outermost id; NULL if it has none. */
static const struct inner_id *inner_find(const struct table *table, uint64_t id,
                                         uint64_t *outermost)
{
    uint64_t end;
    uint64_t position = inner_search(table, id, &end);
    uint64_t ids = position < end ? GET(inner_at(table, position)->ids) : 0;

    if (ids == 0 || ids >> 32 != (uint32_t)id)
        return NULL;
    *outermost = id - (uint32_t)ids;
    return inner_at(table, position);
}

/*
 * The trimmer raises the horizon, then the floor, and only then empties what is below that. So if
 * the floor has not moved during the search, all that the search read was whole.
 */
enum inner_answer inner_peek(const struct table *table, uint64_t id, struct inner_facts *out)
{
    const _Atomic uint64_t *floor = &window_of(table, WINDOW_INNER)->floor;
    const struct inner_id *inner;
    uint64_t least;
    bool is_covered;

    do {
        uint64_t end;

        least = ACQUIRE(*floor); /* pairs with trim */
        inner = inner_find(table, id, &out->outermost);
        /* aborted_at is final once the outcome is there. */
        if (inner != NULL)
            out->aborted_at =
                history_get(table, id) == OUTCOME_ABORTED ? GET(inner->aborted_at) : 0;
        is_covered =
            inner != NULL || id >= GET(table->header->xids.horizon) ||
            (history_has(table, id) && (least == 0 || inner_search(table, id, &end) > least));
        atomic_thread_fence(memory_order_acquire); /* pairs with the fence in trim */
    } while (GET(*floor) != least);
    return inner != NULL ? INNER_YES : is_covered ? INNER_NO : INNER_TRIMMED;
}

enum outcome history_resolve(const struct table *table, uint64_t id, bool *is_inner)
{
    enum outcome shared = OUTCOME_NONE;
    enum outcome own = history_get(table, id);
    uint64_t outermost;

    *is_inner = false;
    if (own != OUTCOME_NONE)
        return own;
    if (inner_find(table, id, &outermost) != NULL) {
        *is_inner = true;
        shared = history_get(table, outermost);
    }
    /* Meanwhile it may have aborted alone, or been given its outcome and left the log. */
    atomic_thread_fence(memory_order_acquire);
    own = history_get(table, id);
    return own != OUTCOME_NONE ? own : shared;
}
