#include "shm/xid/horizon.h"

#include "shm/core/doorbell.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

enum {
    /* A far jump gives way to calls that are pinned only for a moment. */
    JUMP_TRIES = 100
};

/* In the daemon: held by the one thread that may freeze the id counter or make it jump. */
static pthread_mutex_t counter_mutex = PTHREAD_MUTEX_INITIALIZER;

uint64_t xid_of_slot(const struct table *table, uint32_t slot)
{
    uint64_t cell = GET(table->xid_cells[slot]);

    return cell & CELL_CANDIDATE ? 0 : cell >> CELL_SHIFT;
}

uint32_t slot_of_xid(const struct table *table, uint64_t id)
{
    uint32_t used = table_slots_used(table);

    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < used; slot++)
        if (xid_of_slot(table, slot) == id)
            return slot;
    return 0;
}

/* Returns what the value is afterwards. */
static uint64_t raise_to(_Atomic uint64_t *value, uint64_t least)
{
    uint64_t seen = atomic_load(value);

    while (seen < least && !atomic_compare_exchange_weak(value, &seen, least))
        ;
    return seen < least ? least : seen;
}

struct minimum {
    uint64_t value;
    uint32_t slot;
};

static void consider(struct minimum *minimum, uint64_t value, uint32_t slot)
{
    if (value != 0 && value < minimum->value)
        *minimum = (struct minimum){value, slot};
}

/*
 * The order matters. A snapshot whose xmin is published too late for the second loop begins after
 * the first, so each id that runs in it was in a cell then, or is at least the counter read before.
 */
uint64_t horizon_compute(const struct table *table, uint32_t *holder)
{
    struct minimum oldest = {xid_next(table), 0};
    uint32_t used = table_slots_used(table);

    for (uint32_t i = FIRST_CLIENT_SLOT; i < used; i++)
        consider(&oldest, GET(table->xid_cells[i]) >> CELL_SHIFT, i);
    atomic_thread_fence(memory_order_seq_cst); /* pairs with the one in xid_pin */
    used = table_slots_used(table);
    for (uint32_t i = FIRST_CLIENT_SLOT; i < used; i++) {
        /* These pair with the releases that raise or clear them. */
        consider(&oldest, ACQUIRE(table->slots[i].xmin), i);
        consider(&oldest, ACQUIRE(table->slots[i].family), i);
    }
    if (holder != NULL)
        *holder = oldest.slot;
    return raise_to(&table->header->xids.horizon, oldest.value);
}

/* The least pinned position, or at most limit. */
static struct minimum lowest_pin(const struct table *table, enum window_kind kind, uint64_t limit)
{
    struct minimum lowest = {limit + 1, 0};
    uint32_t used = table_slots_used(table);

    for (uint32_t i = FIRST_DAEMON_SLOT; i < used; i++)
        consider(&lowest, ACQUIRE(table->slots[i].pins[kind]), i); /* pairs with xid_unpin */
    lowest.value--;
    return lowest;
}

uint32_t horizon_laggard(const struct table *table)
{
    uint32_t slot;

    horizon_compute(table, &slot);
    if (slot == 0)
        slot = lowest_pin(table, WINDOW_HISTORY, xid_next(table)).slot;
    return slot != 0 ? slot : GET(table->header->xids.trimmer);
}

/* Empties the whole steps below a position that have been backed. */
static void zero_below(const struct table *table, enum window_kind kind, uint64_t end)
{
    const struct window_view *view = &table->windows[kind];
    struct window *window = window_of(table, kind);
    uint64_t at = GET(window->zeroed) / view->step * view->step;

    if (end > GET(window->backed))
        end = GET(window->backed);
    if (end > at + view->capacity)
        end = at + view->capacity;
    end = end / view->step * view->step;
    while (at < end) {
        uint64_t lap_end = (at | (view->capacity - 1)) + 1;
        uint64_t stop = end < lap_end && lap_end != 0 ? end : lap_end;
        size_t size = (stop - at) / view->step * TABLE_ALIGN;

        if (stop <= at)
            return;
        window_open(view, at, stop);
        if (!table_unback(window_step(view, at), size))
            memset(window_step(view, at), 0, size);
        at = stop;
        RELEASE(window->zeroed, at); /* pairs with window_grow */
    }
}

static bool start_trimming(const struct agent *agent)
{
    uint32_t nobody = 0;

    return atomic_compare_exchange_strong(&agent->table->header->xids.trimmer, &nobody,
                                          agent->index);
}

static void end_trimming(const struct agent *agent)
{
    atomic_store(&agent->table->header->xids.trimmer, 0);
}

static void trim(const struct agent *agent)
{
    const struct table *table = agent->table;
    uint64_t horizon = horizon_compute(table, NULL);
    uint64_t next = xid_next(table);
    uint64_t latest = next > table->geometry.xid_history ? next - table->geometry.xid_history : 0;
    uint64_t floors[2];
    uint64_t end;

    floors[WINDOW_INNER] =
        raise_to(&window_of(table, WINDOW_INNER)->floor, inner_search(table, horizon, &end));
    floors[WINDOW_HISTORY] =
        raise_to(&window_of(table, WINDOW_HISTORY)->floor, horizon < latest ? horizon : latest);
    if (GET(agent->slot->pins[WINDOW_HISTORY]) != 0)
        xid_pin(agent);
    atomic_thread_fence(memory_order_seq_cst); /* pairs with the one in xid_pin */
    for (int i = WINDOW_HISTORY; i <= WINDOW_INNER; i++) {
        enum window_kind kind = (enum window_kind)i;

        if (floors[kind] >= GET(window_of(table, kind)->zeroed) + table->windows[kind].step)
            zero_below(table, kind, lowest_pin(table, kind, floors[kind]).value);
    }
}

void horizon_trim(const struct agent *agent)
{
    if (!start_trimming(agent))
        return;
    if (!(atomic_load(&agent->table->header->xids.next) & XID_FROZEN))
        trim(agent);
    end_trimming(agent);
}

enum xid_result window_grow(const struct agent *agent, enum window_kind kind, uint64_t position)
{
    const struct table *table = agent->table;
    const struct window_view *view = &table->windows[kind];
    struct window *window = window_of(table, kind);
    uint64_t backed;

    horizon_trim(agent);
    if (GET(table->header->xids.reserved) - xid_next(table) < XID_RESERVATION / 2)
        doorbell_ask(table, NOTICE_RESERVE_XIDS);
    for (uint64_t steps = 0; position >= (backed = atomic_load(&window->backed)); steps++) {
        uint64_t zeroed = ACQUIRE(window->zeroed); /* pairs with zero_below */

        /* A step short of the capacity, so that any two ids in it are less than 2^31 apart. */
        if (backed + 2 * view->step > zeroed + view->capacity ||
            steps > view->capacity / view->step)
            return XID_HISTORY_FULL;
        window_touch(table, kind, backed);
        if (table_back(window_step(view, backed), TABLE_ALIGN) < 0)
            return XID_NO_ROOM;
        atomic_compare_exchange_strong(&window->backed, &backed, backed + view->step);
    }
    return XID_OK;
}

/* The ids in between stay in the history, without an outcome. */
static enum jump_result jump_near(const struct agent *agent, uint64_t least)
{
    struct xid_header *xids = &agent->table->header->xids;
    enum xid_result room = window_reach(agent, WINDOW_HISTORY, least);

    if (room != XID_OK)
        return room == XID_NO_ROOM ? JUMP_NO_ROOM : JUMP_IN_USE;
    raise_to(&xids->skipped_to, least);
    raise_to(&xids->next, least);
    xid_pin(agent);
    xid_disturb(agent->table);
    xid_unpin(agent->slot);
    return JUMP_DONE;
}

/* Starts the history afresh. The counter is frozen and nobody is pinned. May be repeated. */
static void finish_jump(const struct table *table, uint64_t least)
{
    struct xid_header *xids = &table->header->xids;
    struct window *history = window_of(table, WINDOW_HISTORY);
    uint64_t start = least - least % table->windows[WINDOW_HISTORY].step;

    SET(history->floor, least);
    zero_below(table, WINDOW_HISTORY, start);
    SET(history->zeroed, start);
    IN_CASE_OF_DEATH();
    SET(history->backed, start);
    SET(window_of(table, WINDOW_INNER)->floor, GET(xids->inner_count));
    SET(xids->horizon, least);
    SET(xids->skipped_to, least);
    atomic_store(&xids->next, least); /* thaws; pairs with xid_pin */
    atomic_store(&xids->jump_to, 0);
}

static bool is_unused(const struct table *table)
{
    uint32_t used = table_slots_used(table);

    atomic_thread_fence(memory_order_seq_cst); /* pairs with the one in xid_pin */
    for (uint32_t i = FIRST_DAEMON_SLOT; i < used; i++)
        if ((atomic_load(&table->xid_cells[i]) | atomic_load(&table->slots[i].family) |
             atomic_load(&table->slots[i].pins[WINDOW_HISTORY])) != 0)
            return false;
    return true;
}

static bool try_jump_far(const struct agent *agent, uint64_t least)
{
    struct xid_header *xids = &agent->table->header->xids;
    bool jumped;

    if (!start_trimming(agent))
        return false;
    jumped =
        atomic_fetch_or(&xids->next, XID_FROZEN) + 2 * agent->table->windows[WINDOW_HISTORY].step <=
            least &&
        is_unused(agent->table);
    if (jumped) {
        xid_disturb(agent->table);
        atomic_store(&xids->jump_to, least);
        finish_jump(agent->table, least);
    } else {
        atomic_fetch_and(&xids->next, ~XID_FROZEN);
    }
    end_trimming(agent);
    return jumped;
}

static enum jump_result jump_locked(const struct agent *agent, uint64_t least)
{
    const struct table *table = agent->table;
    /* Beyond this every id that has been given would be forgotten anyway. */
    uint64_t near = table->geometry.xid_history + 2 * table->windows[WINDOW_HISTORY].step;

    for (int tries = 0; tries < JUMP_TRIES; tries++) {
        uint64_t next = xid_next(table);

        if (least <= next)
            return JUMP_DONE;
        if (least - next <= near)
            return jump_near(agent, least);
        if (try_jump_far(agent, least))
            return JUMP_DONE;
        sched_yield();
    }
    return JUMP_IN_USE;
}

enum jump_result xid_jump(const struct agent *agent, uint64_t least)
{
    enum jump_result result;

    pthread_mutex_lock(&counter_mutex);
    result = jump_locked(agent, least);
    pthread_mutex_unlock(&counter_mutex);
    return result;
}

bool xid_freeze(const struct table *table)
{
    pthread_mutex_lock(&counter_mutex);
    if (!(atomic_fetch_or(&table->header->xids.next, XID_FROZEN) & XID_FROZEN))
        return true;
    pthread_mutex_unlock(&counter_mutex);
    return false;
}

void xid_thaw(const struct table *table)
{
    atomic_fetch_and(&table->header->xids.next, ~XID_FROZEN); /* pairs with xid_assign's CAS */
    pthread_mutex_unlock(&counter_mutex);
}

void xid_jump_recover(const struct agent *agent)
{
    struct xid_header *xids = &agent->table->header->xids;
    uint64_t next, least;

    pthread_mutex_lock(&counter_mutex);
    next = atomic_load(&xids->next);
    least = atomic_load(&xids->jump_to);
    if ((next & XID_FROZEN) && least > (next & ~XID_FROZEN) && least < XID_LIMIT)
        finish_jump(agent->table, least);
    atomic_store(&xids->jump_to, 0);
    xid_thaw(agent->table);
}
