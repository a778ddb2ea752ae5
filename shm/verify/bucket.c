/*
 * Even under the latch, a session may cache, retake or cancel its record. So a CANCELED record is
 * taken to conflict with nothing, and yet to be reason enough for another to wait.
 */
#include "shm/verify/bucket.h"

#include "common/mode.h"
#include "shm/core/key.h"
#include "shm/core/liveness.h"
#include "shm/lock/latch.h"
#include "shm/lock/nest.h"

#define SEVERAL UINT32_MAX

/* One key's lists. A party is 0 for nobody, the one slot, or SEVERAL. */
struct key_lists {
    uint32_t first[MODE_LAST + 1];
    uint32_t holders[MODE_LAST + 1];  /* parties, cached records included */
    uint32_t blockers[MODE_LAST + 1]; /* the same with CANCELED records */
    uint32_t waiter[MODE_LAST + 1];   /* the first of each list */
    unsigned awaited;                 /* the modes with a WAITING record */
    unsigned open;
    bool has_woken;
};

static void join(uint32_t *party, uint32_t slot)
{
    *party = *party == 0 || *party == slot ? slot : SEVERAL;
}

/* Whether a session other than slot is in the party of any mode that conflicts with this one. */
static bool is_opposed(const uint32_t *parties, unsigned mode, uint32_t slot)
{
    for (unsigned modes = mode_conflicts(mode); modes != 0; modes &= modes - 1) {
        uint32_t party = parties[mode_lowest(modes)];

        if (party == SEVERAL || (party != 0 && party != slot))
            return true;
    }
    return false;
}

/* Adds a record to what is known of its key. */
static const char *member_problem(struct inspection *in, struct key_lists *lists, unsigned mode,
                                  uint32_t index)
{
    const struct record *record = &in->table->records[index];
    uint32_t slot = GET(record->slot) % in->table->slot_count;
    uint8_t state = GET(record->state);
    bool is_queued = lists->waiter[mode] != 0;

    lists->has_woken |= is_queued && GET(record->woken);
    if (!is_queued)
        join(&lists->blockers[mode], slot);
    if (state == RECORD_CANCELED)
        return NULL;
    /* A session that dies while it moves a hold to another record leaves both linked. */
    if (in->met_in[slot] == in->list_count &&
        !liveness_is_dead(in->agent, GET(in->table->slots[slot].session)))
        return "its session has another record in the same list";
    in->met_in[slot] = in->list_count;
    if ((state == RECORD_WAITING) != is_queued)
        return "it is on the wrong side of its list's first waiter";
    if (is_queued && GET(record->woken) > WAKE_SKIPPED)
        return "it is woken in no known way";
    if (is_queued && GET(record->woken) == WAKE_SKIPPED &&
        GET(in->table->slots[slot].new_library) != GET(in->table->slots[slot].session))
        return "it is skipped, though its library would not know";
    if (is_queued) {
        lists->awaited |= mode_bit(mode);
        return inspection_is_announced(in, index) ? NULL : "its slot knows nothing of its wait";
    }
    join(&lists->holders[mode], slot);
    if (state != RECORD_GRANTED && !(lists->open & mode_bit(mode)))
        return "it is on the fast path of a closed list";
    return NULL;
}

static bool inspect_list(struct inspection *in, struct key_lists *lists, unsigned mode)
{
    const struct table *table = in->table;
    const struct record *first = &table->records[lists->first[mode]];
    uint32_t first_waiter = GET(first->first_waiter);
    uint32_t last = 0;

    in->list_count++;
    lists->open |= GET(first->open) ? mode_bit(mode) : 0;
    for (uint32_t index = lists->first[mode], steps = 0; index != 0; steps++) {
        const struct record *record = table_record(table, index);
        const char *problem;

        if (record == NULL)
            return inspection_flag(in, last, "its next link leads nowhere");
        if (steps > 2 * table->slot_count || (last != 0 && record == first))
            return inspection_flag(in, last, "its list has no end");
        if (last != 0 && GET(record->prev) != last)
            return inspection_flag(in, index, "its prev link is wrong");
        problem = inspection_record_problem(in, index);
        if (problem == NULL &&
            (GET(record->mode) != mode || !records_have_same_key(table, first, record)))
            problem = "it is in the list of another key or mode";
        if (index == first_waiter)
            lists->waiter[mode] = index;
        if (problem == NULL)
            problem = member_problem(in, lists, mode, index);
        if (problem != NULL)
            return inspection_flag(in, index, problem);
        in->linked[index / 8] |= (uint8_t)(1U << index % 8);
        in->records++;
        last = index;
        index = ACQUIRE(record->next); /* pairs with the commit in queue.c */
    }
    if (GET(first->prev) != last)
        return inspection_flag(in, lists->first[mode],
                               "its prev link does not name its list's last record");
    return lists->waiter[mode] == first_waiter ||
           inspection_flag(in, lists->first[mode], "its first waiter is not in its list");
}

/* Takes the waiter with the least ticket off the lists. 0 at the end. */
static uint32_t pop_waiter(const struct table *table, struct key_lists *lists, unsigned *mode)
{
    const struct record *earliest = NULL;
    uint32_t index;

    for (unsigned candidate = 1; candidate <= MODE_LAST; candidate++) {
        const struct record *record = table_record(table, lists->waiter[candidate]);

        if (record != NULL && (earliest == NULL || GET(record->ticket) < GET(earliest->ticket))) {
            earliest = record;
            *mode = candidate;
        }
    }
    if (earliest == NULL)
        return 0;
    index = lists->waiter[*mode];
    lists->waiter[*mode] = GET(earliest->next);
    return index;
}

static bool inspect_queue(struct inspection *in, struct key_lists *lists)
{
    uint32_t steps_left = in->records;
    uint64_t last_ticket = 0;
    unsigned ahead = 0;
    unsigned mode = 0;

    for (uint32_t index; (index = pop_waiter(in->table, lists, &mode)) != 0;) {
        const struct record *waiter = &in->table->records[index];

        if (GET(waiter->ticket) <= last_ticket || steps_left-- == 0)
            return inspection_flag(in, index, "its ticket is out of order");
        /*
         * A woken waiter will see to the rest when it runs. Release 0.1 takes a skipped waiter for
         * a woken one, so it may have left the rest to that.
         */
        if (!lists->has_woken && GET(waiter->state) == RECORD_WAITING &&
            !(mode_conflicts(mode) & ahead) &&
            !is_opposed(lists->blockers, mode, GET(waiter->slot)))
            return inspection_flag(in, index, "it waits, though nothing is in its way");
        last_ticket = GET(waiter->ticket);
        ahead |= mode_bit(mode);
    }
    return true;
}

/* Whether a session descends from another, with no detached link between them. */
static bool descends_from(const struct table *table, uint32_t slot, uint32_t ancestor)
{
    struct ancestry ancestry;

    if (slot >= table->slot_count)
        return false;
    nest_ancestry(table, slot, &ancestry);
    for (uint32_t i = 0; i < ancestry.count && !ancestry.ancestors[i].is_detached; i++)
        if (ancestry.ancestors[i].slot == ancestor)
            return true;
    return false;
}

/* A walk of the holders of one list. It is bounded, since the list may change meanwhile. */
struct holder_walk {
    uint32_t next, end, steps;
};

static const struct record *next_holder(const struct table *table, struct holder_walk *walk)
{
    while (walk->next != walk->end && walk->steps++ <= 2 * table->slot_count) {
        const struct record *record = table_record(table, walk->next);

        if (record == NULL)
            break;
        walk->next = GET(record->next);
        if (GET(record->state) != RECORD_CANCELED)
            return record;
    }
    return NULL;
}

/* Whether a hold may stand beside every hold in a mode that it conflicts with. */
static bool may_stand_beside(const struct table *table, const struct key_lists *lists,
                             const struct record *hold, unsigned mode)
{
    struct holder_walk walk = {lists->first[mode], lists->waiter[mode], 0};
    uint32_t slot = GET(hold->slot);

    for (const struct record *other; (other = next_holder(table, &walk)) != NULL;)
        if (GET(other->slot) != slot && (key_kind(record_key(hold)) == KEY_XID ||
                                         !(descends_from(table, slot, GET(other->slot)) ||
                                           descends_from(table, GET(other->slot), slot))))
            return false;
    return true;
}

/* Whether nesting accounts for all the conflicts of one mode's holds. */
static bool are_holders_related(const struct table *table, const struct key_lists *lists,
                                unsigned mode)
{
    struct holder_walk walk = {lists->first[mode], lists->waiter[mode], 0};

    for (const struct record *hold; (hold = next_holder(table, &walk)) != NULL;)
        for (unsigned modes = mode_conflicts(mode); modes != 0; modes &= modes - 1)
            if (!may_stand_beside(table, lists, hold, mode_lowest(modes)))
                return false;
    return true;
}

static bool inspect_key(struct inspection *in, struct key_lists *lists)
{
    for (unsigned mode = 0; mode <= MODE_LAST; mode++)
        if (lists->first[mode] != 0 && !inspect_list(in, lists, mode))
            return false;
    for (unsigned mode = 1; mode <= MODE_LAST; mode++) {
        if (lists->holders[mode] != 0 && is_opposed(lists->holders, mode, lists->holders[mode]) &&
            !are_holders_related(in->table, lists, mode))
            return inspection_flag(in, lists->first[mode],
                                   "its list and a conflicting one are both held");
        if ((lists->open & mode_bit(mode)) && (lists->awaited & mode_conflicts(mode)))
            return inspection_flag(in, lists->first[mode],
                                   "its list is open beside a conflicting waiter");
    }
    return inspect_queue(in, lists);
}

/* Moves the lists of the first one's key out of the array. */
static bool gather_key(struct inspection *in, uint32_t *firsts, size_t count,
                       struct key_lists *lists)
{
    const struct record *model = &in->table->records[firsts[0]];

    for (size_t i = 0; i < count; i++) {
        const struct record *first = &in->table->records[firsts[i]];
        unsigned mode;

        if (firsts[i] == 0 || !records_have_same_key(in->table, model, first))
            continue;
        mode = GET(first->mode);
        if (mode > MODE_LAST)
            return inspection_flag(in, firsts[i], "it is in no known mode");
        if (lists->first[mode] != 0)
            return inspection_flag(in, firsts[i], "it begins a second list of its key and mode");
        lists->first[mode] = firsts[i];
        firsts[i] = 0;
    }
    return true;
}

static bool inspect_lock(struct inspection *in, uint32_t *firsts, size_t count)
{
    struct key_lists lists = {0};

    return gather_key(in, firsts, count, &lists) && inspect_key(in, &lists);
}

void bucket_inspect(void *inspection)
{
    inspection_walk(inspection, inspect_lock);
}
