#include "shm/semaphore/gap.h"

static inline uint32_t permit_of(const struct semaphore *semaphore, uint32_t index)
{
    return GET(semaphore_at(semaphore, index)->permit);
}

static inline _Atomic uint32_t *root_of(const struct semaphore *semaphore)
{
    return &semaphore_known(semaphore, semaphore->permits)->summary;
}

/* Which child of a node at this depth has a permit below it. */
static inline unsigned side_of(uint32_t permit, unsigned depth)
{
    return depth < PERMIT_BITS ? permit >> (PERMIT_BITS - 1 - depth) & 1 : 0;
}

/* Where the gap below a known holder starts. That is its own permit if there is none. */
static inline uint32_t start_below(const struct semaphore *semaphore, uint32_t index)
{
    return index == semaphore->permits
               ? 0
               : permit_of(semaphore, GET(semaphore_known(semaphore, index)->prev)) + 1;
}

static inline bool has_gap_below(const struct semaphore *semaphore, uint32_t index)
{
    return start_below(semaphore, index) < GET(semaphore_known(semaphore, index)->permit);
}

static void set_children(struct semaphore_record *node, uint32_t lower, uint32_t higher)
{
    SET(node->children[0], lower);
    SET(node->children[1], higher);
}

/* Wherever the record on its way down has the lesser permit, it changes places with the node. */
static void tree_add(const struct semaphore *semaphore, uint32_t index)
{
    _Atomic uint32_t *link = root_of(semaphore);

    for (unsigned depth = 0; GET(*link) != 0; depth++) {
        uint32_t here = GET(*link);
        struct semaphore_record *node = semaphore_at(semaphore, here);

        if (permit_of(semaphore, index) < GET(node->permit)) {
            set_children(semaphore_at(semaphore, index), GET(node->children[0]),
                         GET(node->children[1]));
            SET(*link, index);
            node = semaphore_at(semaphore, index);
            index = here;
        }
        link = &node->children[side_of(permit_of(semaphore, index), depth)];
    }
    set_children(semaphore_at(semaphore, index), 0, 0);
    SET(*link, index);
}

/* The lesser child moves up into the node's place, and so on down. */
static void tree_remove(const struct semaphore *semaphore, uint32_t index)
{
    const struct semaphore_record *node = semaphore_at(semaphore, index);
    uint32_t children[2] = {GET(node->children[0]), GET(node->children[1])};
    _Atomic uint32_t *link = root_of(semaphore);

    /* A path that ends too soon leads to record 0, which retires the table. */
    for (unsigned depth = 0; GET(*link) != index && semaphore->latch->steps_left > 0; depth++)
        link = &semaphore_at(semaphore, GET(*link))->children[side_of(GET(node->permit), depth)];
    while ((children[0] | children[1]) != 0) {
        unsigned side = children[0] == 0;
        struct semaphore_record *rising = semaphore_at(semaphore, children[side]);
        uint32_t other = children[!side];

        SET(*link, children[side]);
        children[0] = GET(rising->children[0]);
        children[1] = GET(rising->children[1]);
        SET(rising->children[!side], other);
        link = &rising->children[side];
    }
    SET(*link, 0);
}

/* The node with the least permit above floor, or 0. */
static uint32_t tree_above(const struct semaphore *semaphore, uint32_t floor)
{
    uint32_t best = 0;

    for (uint32_t here = GET(*root_of(semaphore)), depth = 0; here != 0; depth++) {
        const struct semaphore_record *node = semaphore_at(semaphore, here);

        if (GET(node->permit) > floor)
            return here;
        if (side_of(floor, depth) == 0 && GET(node->children[1]) != 0)
            best = GET(node->children[1]);
        here = GET(node->children[side_of(floor, depth)]);
    }
    return best;
}

struct gap gap_from(const struct semaphore *semaphore, uint32_t floor)
{
    struct gap gap = {.end = PERMIT_LIMIT};

    if (semaphore->permits != 0 && floor < PERMIT_LIMIT) {
        gap.above = tree_above(semaphore, floor);
        if (gap.above != 0) {
            gap.end = permit_of(semaphore, gap.above);
            gap.start = gap.end > 0 ? start_below(semaphore, gap.above) : 0;
        } else {
            gap.start =
                permit_of(semaphore, GET(semaphore_known(semaphore, semaphore->permits)->prev)) + 1;
        }
    }
    gap.is_whole = gap.start >= floor;
    if (!gap.is_whole)
        gap.start = floor;
    return gap;
}

void gap_fill(struct semaphore *semaphore, uint32_t index, struct gap gap)
{
    SET(semaphore_known(semaphore, index)->permit, (uint16_t)gap.start);
    if (gap.above != 0 && gap.start + 1 == gap.end)
        tree_remove(semaphore, gap.above);
    semaphore_link(semaphore, index, gap.above);
    if (!gap.is_whole && has_gap_below(semaphore, index))
        tree_add(semaphore, index);
}

void gap_vacate(struct semaphore *semaphore, uint32_t index)
{
    const struct semaphore_record *record = semaphore_known(semaphore, index);
    uint32_t next = GET(record->next);

    if (has_gap_below(semaphore, index))
        tree_remove(semaphore, index);
    if (next != 0 && permit_of(semaphore, next) == GET(record->permit) + 1U)
        tree_add(semaphore, next);
    semaphore_unlink(semaphore, index);
}

void gap_replace(struct semaphore *semaphore, uint32_t old, uint32_t new)
{
    bool is_in_tree = has_gap_below(semaphore, old);

    if (is_in_tree)
        tree_remove(semaphore, old);
    semaphore_relink(semaphore, old, new);
    if (is_in_tree)
        tree_add(semaphore, new);
}

void gap_rebuild(const struct semaphore *semaphore)
{
    SET(*root_of(semaphore), 0);
    for (uint32_t at = semaphore->permits; at != 0; at = GET(semaphore_at(semaphore, at)->next))
        if (permit_of(semaphore, at) > 0 && has_gap_below(semaphore, at))
            tree_add(semaphore, at);
}
