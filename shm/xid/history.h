/*
 * What became of each transaction id: two bits an id, and a sorted log that gives each inner id's
 * outermost id. Both are rings whose old end is given back, so a reader first pins them. While it
 * is pinned, every position that it finds at or above a window's floor stays as it is.
 */
#ifndef SHM_XID_HISTORY_H
#define SHM_XID_HISTORY_H

#include "shm/core/table.h"

enum outcome {
    OUTCOME_NONE = 0,
    OUTCOME_COMMITTED = 1,
    OUTCOME_ABORTED = 2,
    OUTCOME_ABANDONED = 3,
    OUTCOME_FORGOTTEN = 4, /* never stored */
};

enum {
    OUTCOMES_PER_WORD = 32
};

/* In xids.next while the daemon makes a far jump, or gives back stray pages of a window. */
#define XID_FROZEN (UINT64_C(1) << 63)

/* The id that will be given next. */
static inline uint64_t xid_next(const struct table *table)
{
    return atomic_load(&table->header->xids.next) & ~XID_FROZEN;
}

static inline struct window *window_of(const struct table *table, enum window_kind kind)
{
    return &table->header->xids.windows[kind];
}

/* The first byte of the step that has a position. */
static inline char *window_step(const struct window_view *view, uint64_t position)
{
    return view->base + (position & (view->capacity - 1)) / view->step * TABLE_ALIGN;
}

/*
 * Publishes the pins, or moves them up. False, though pinned, while the id counter is frozen.
 *
 * The trimmer raises a floor, fences, and reads the pins. A reader stores its pin, fences, and
 * reads the floor before each access. So either the trimmer sees the pin or the reader the floor.
 */
static inline bool xid_pin(const struct agent *agent)
{
    for (int kind = WINDOW_HISTORY; kind <= WINDOW_INNER; kind++)
        RELEASE(agent->slot->pins[kind], /* after earlier accesses; pairs with lowest_pin */
                GET(window_of(agent->table, (enum window_kind)kind)->floor) + 1);
    atomic_thread_fence(memory_order_seq_cst);
    return !(ACQUIRE(agent->table->header->xids.next) & XID_FROZEN); /* pairs with finish_jump */
}

static inline void xid_unpin(struct slot *slot)
{
    RELEASE(slot->pins[WINDOW_HISTORY], 0); /* pairs with lowest_pin */
    RELEASE(slot->pins[WINDOW_INNER], 0);
}

/* For a slot that is pinned: keeps only the outcomes from this id on pinned, and not the log. */
static inline void xid_pin_from(struct slot *slot, uint64_t id)
{
    RELEASE(slot->pins[WINDOW_HISTORY], id + 1); /* pairs with lowest_pin */
    RELEASE(slot->pins[WINDOW_INNER], 0);
}

static inline _Atomic uint64_t *history_word(const struct table *table, uint64_t id)
{
    const struct window_view *view = &table->windows[WINDOW_HISTORY];

    window_touch(table, WINDOW_HISTORY, id);
    return (_Atomic uint64_t *)view->base + (id & (view->capacity - 1)) / OUTCOMES_PER_WORD;
}

static inline bool history_has(const struct table *table, uint64_t id)
{
    const struct window *window = window_of(table, WINDOW_HISTORY);

    /* The second pairs with the CAS in window_grow. */
    return id >= GET(window->floor) && id < ACQUIRE(window->backed);
}

/* The outcome that is stored for an id. An inner id may have none, though its outermost has. */
static inline enum outcome history_get(const struct table *table, uint64_t id)
{
    if (!history_has(table, id))
        return OUTCOME_FORGOTTEN;
    /* Pairs with history_set: whoever sees a commit sees what was done before it. */
    return (enum outcome)(ACQUIRE(*history_word(table, id)) >> id % OUTCOMES_PER_WORD * 2 & 3);
}

/* Stores an id's one outcome. Any number may store it. */
void history_set(const struct table *table, uint64_t id, enum outcome outcome);

static inline struct inner_id *inner_at(const struct table *table, uint64_t position)
{
    const struct window_view *view = &table->windows[WINDOW_INNER];

    window_touch(table, WINDOW_INNER, position);
    return (struct inner_id *)view->base + (position & (view->capacity - 1));
}

/* The id that has these low 32 bits and is within 2^31 of near. */
static inline uint64_t xid_widen(uint32_t low, uint64_t near)
{
    return near + (uint64_t)(int64_t)(int32_t)(low - (uint32_t)near);
}

/* The first position in the log whose id is at least this one, and in *end the log's end. */
uint64_t inner_search(const struct table *table, uint64_t id, uint64_t *end);

enum inner_answer {
    INNER_NO,
    INNER_YES,
    INNER_TRIMMED, /* the log no longer reaches back to the id */
};

struct inner_facts {
    uint64_t outermost;
    uint64_t aborted_at; /* as in struct inner_id, or 0 if the id has not aborted */
};

/* Whether an id is an inner one, and if so what the log has on it. It needs no pin. */
enum inner_answer inner_peek(const struct table *table, uint64_t id, struct inner_facts *out);

/* An id's outcome, an inner one sharing its outermost's. *is_inner says if the log was of use. */
enum outcome history_resolve(const struct table *table, uint64_t id, bool *is_inner);

#endif
