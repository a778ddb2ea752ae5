/* This has its own copy of the grant rule, on purpose, and walks the holders to apply it. */
#include "shm/verify/semaphore.h"

#include "shm/semaphore/record.h"
#include "shm/verify/inspection.h"

/* One semaphore. */
struct lists {
    uint32_t permits, requests;
    bool has_canceled; /* whoever takes that record out has yet to run a grant pass */
};

static const struct semaphore_record *record_at(const struct inspection *in, uint32_t index)
{
    return semaphore_record(table_record(in->table, index));
}

static const char *member_problem(const struct inspection *in, uint32_t index, uint32_t first)
{
    const struct table *table = in->table;
    const struct semaphore_record *record = semaphore_record(&table->records[index]);
    const char *problem = inspection_record_problem(in, index);
    uint8_t mode = GET(record->mode);
    uint8_t state = GET(record->state);

    if (problem != NULL)
        return problem;
    if (mode != GET(table->records[first].mode) ||
        !records_have_same_key(table, &table->records[index], &table->records[first]))
        return "its key or mode is not that of its list";
    if (state == RECORD_CANCELED)
        return NULL;
    if (state != (mode == MODE_PERMIT ? RECORD_GRANTED : RECORD_WAITING))
        return "its state is not that of its list";
    if (mode == MODE_PERMIT)
        return GET(record->permit) > GET(record->last_allowed) ? "its permit is beyond its limit"
                                                               : NULL;
    if (GET(record->count) - 1 > GET(record->last_allowed) || GET(record->woken) > WAKE_SKIPPED)
        return "it wants an impossible count, or is woken in no known way";
    if (semaphore_record_limit(record) > GET(table->records[first].first_waiter))
        return "its limit is beyond its list's bound";
    return inspection_is_announced(in, index) ? NULL : "its slot knows nothing of its wait";
}

static bool inspect_list(struct inspection *in, uint32_t first, struct lists *lists)
{
    uint32_t last = 0;

    for (uint32_t index = first, steps = 0; index != 0; steps++) {
        const struct semaphore_record *record = record_at(in, index);
        const char *problem;

        if (record == NULL || steps == PERMIT_LIMIT)
            return inspection_flag(in, last, "its next link leads nowhere, or its list has no end");
        problem = member_problem(in, index, first);
        if (problem == NULL && last != 0 && GET(record->prev) != last)
            problem = "its prev link is wrong";
        if (problem == NULL && last != 0 && first == lists->permits &&
            GET(record->permit) <= GET(semaphore_record(&in->table->records[last])->permit))
            problem = "its permit has another holder, or is out of order";
        if (problem != NULL)
            return inspection_flag(in, index, problem);
        lists->has_canceled |= GET(record->state) == RECORD_CANCELED;
        in->linked[index / 8] |= (uint8_t)(1U << index % 8);
        in->records++;
        last = index;
        index = ACQUIRE(record->next); /* pairs with the commit in list.c */
    }
    return first == 0 || GET(in->table->records[first].prev) == last ||
           inspection_flag(in, first, "it does not name the last record of its list");
}

/* Whether a walk of the tree, each node before its children, meets just the holders above gaps. */
static bool has_right_tree(const struct inspection *in, uint32_t first)
{
    struct branch {
        uint32_t index, start, size; /* a node, and the range of permits that it is for */
    } stack[PERMIT_BITS + 2];
    const struct semaphore_record *holder = record_at(in, first);
    size_t depth = 0;

    if (holder != NULL && GET(holder->summary) != 0)
        stack[depth++] = (struct branch){GET(holder->summary), 0, PERMIT_LIMIT};
    for (uint32_t index = first, unheld = 0; holder != NULL; holder = record_at(in, index)) {
        uint32_t permit = GET(holder->permit);

        if (permit < unheld)
            return false;
        if (permit > unheld) {
            struct branch node = depth > 0 ? stack[--depth] : (struct branch){0};

            if (node.index != index || permit - node.start >= node.size)
                return false;
            for (uint32_t side = 2; side-- > 0;)
                if (GET(holder->children[side]) != 0)
                    stack[depth++] =
                        (struct branch){GET(holder->children[side]),
                                        node.start + side * node.size / 2, node.size / 2};
        }
        unheld = permit + 1;
        index = GET(holder->next);
    }
    return depth == 0;
}

static bool inspect_queue(struct inspection *in, const struct lists *lists)
{
    const struct semaphore_record *holder = record_at(in, lists->permits);
    const struct semaphore_record *waiter;
    uint32_t floor = 0;

    for (uint32_t index = lists->requests, steps = 0;
         steps < PERMIT_LIMIT && (waiter = record_at(in, index)) != NULL;
         index = GET(waiter->next), steps++) {
        uint32_t wanted = GET(waiter->count);

        if (GET(waiter->woken) == WAKE_SKIPPED)
            continue;
        for (; wanted > 0 && floor < semaphore_record_limit(waiter); floor++) {
            if (holder != NULL && GET(holder->permit) == floor)
                holder = record_at(in, GET(holder->next));
            else
                wanted--;
        }
        if (wanted == 0 && GET(waiter->woken) == WAKE_NONE)
            return inspection_flag(in, index, "it could have its permits, but has not been woken");
    }
    return true;
}

/* Moves the lists of the first one's key out of the array. */
static bool gather(struct inspection *in, uint32_t *firsts, size_t count, struct lists *lists)
{
    const struct record *model = &in->table->records[firsts[0]];

    for (size_t i = 0; i < count; i++) {
        const struct record *first = &in->table->records[firsts[i]];
        uint32_t *list;

        if (firsts[i] == 0 || !records_have_same_key(in->table, model, first))
            continue;
        list = GET(first->mode) == MODE_PERMIT ? &lists->permits : &lists->requests;
        if (*list != 0 || (list == &lists->requests && GET(first->mode) != MODE_REQUEST))
            return inspection_flag(in, firsts[i],
                                   "it begins a list that its semaphore cannot have");
        *list = firsts[i];
        firsts[i] = 0;
    }
    return true;
}

static bool inspect_semaphore(struct inspection *in, uint32_t *firsts, size_t count)
{
    struct lists lists = {0};

    if (!gather(in, firsts, count, &lists) || !inspect_list(in, lists.permits, &lists) ||
        !inspect_list(in, lists.requests, &lists))
        return false;
    if (!has_right_tree(in, lists.permits))
        return inspection_flag(in, lists.permits, "its semaphore's tree of gaps is wrong");
    return lists.has_canceled || inspect_queue(in, &lists);
}

void semaphores_inspect(void *inspection)
{
    inspection_walk(inspection, inspect_semaphore);
}
