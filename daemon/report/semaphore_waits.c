/*
 * A waiter is blocked by the other sessions that hold a permit below its limit, and by the waiters
 * ahead of it. With the holders in order of their lowest permits, the former are a prefix of them.
 * Only a session that both holds and waits has to be compared with each waiter behind it.
 */
#include "daemon/report/semaphore_waits.h"

#include <stdlib.h>

struct holder {
    const struct semaphore_member *lowest; /* its lowest permit */
    uint32_t last_for;                     /* the waiters whose prefix ends with it */
};

struct semaphore_queue {
    struct wait_nodes *waits;
    const struct waited_key *key;
    struct holder *holders; /* by wait_node.rank */
    uint32_t holder_count;

    /* The waiters so far that are not skipped, as slots, and those of them that hold permits. */
    uint32_t *ahead, *ahead_holding;
    uint32_t ahead_count, ahead_holding_count;
};

/* How many of the holders have a permit that blocks the waiter. It may be one of them itself. */
static uint32_t prefix_for(const struct semaphore_queue *queue,
                           const struct semaphore_member *waiter)
{
    uint32_t low = 0, high = queue->holder_count;

    while (low < high) {
        uint32_t middle = high - (high - low) / 2;
        struct semaphore_member permit = *queue->holders[middle].lowest;

        permit.slot = 0; /* as if it were a stranger's */
        if (semaphore_member_blocks(&permit, waiter))
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static bool is_within(const struct wait_node *node, uint32_t prefix)
{
    return node->rank != 0 && node->rank <= prefix;
}

static void list_blockers(const struct semaphore_queue *queue, uint32_t slot, uint32_t prefix)
{
    struct wait_node *nodes = queue->waits->nodes, *node = &nodes[slot];
    const uint32_t *last = &node->blockers[BLOCKERS_LISTED - 1];
    struct ancestry ancestry;

    for (uint32_t rank = 1; rank <= prefix && *last == 0; rank++) {
        if (rank != node->rank)
            wait_node_list_blocker(node, queue->holders[rank].lowest->slot);
    }
    for (uint32_t i = 0; i < queue->ahead_count && *last == 0; i++) {
        if (!is_within(&nodes[queue->ahead[i]], prefix))
            wait_node_list_blocker(node, queue->ahead[i]);
    }
    node->behind = queue->ahead_count > 0 ? queue->ahead[queue->ahead_count - 1] : 0;
    nest_ancestry(queue->waits->query->table, slot, &ancestry);
    for (uint32_t i = ancestry.count; i-- > 0;) {
        if (is_within(&nodes[ancestry.ancestors[i].slot], prefix))
            node->blocking_ancestor = ancestry.ancestors[i].slot;
    }
}

static void add_waiter(struct semaphore_queue *queue, const struct semaphore_member *waiter,
                       uint32_t position, uint32_t behind_count)
{
    struct wait_node *nodes = queue->waits->nodes, *node = &nodes[waiter->slot];
    uint32_t prefix = prefix_for(queue, waiter), counted_twice = 0;

    queue->holders[prefix].last_for++;
    node->blocks_here -= is_within(node, prefix);
    for (uint32_t i = 0; i < queue->ahead_holding_count; i++) {
        struct wait_node *other = &nodes[queue->ahead_holding[i]];

        counted_twice += is_within(other, prefix);
        other->blocking -= is_within(other, prefix);
    }
    if (wait_nodes_note_wait(queue->waits, waiter->slot, queue->key, MODE_PERMIT, position)) {
        node->limit = waiter->limit;
        node->count = waiter->count;
        node->holder_count = prefix - is_within(node, prefix);
        node->blocker_count = node->holder_count + queue->ahead_count - counted_twice;
        list_blockers(queue, waiter->slot, prefix);
    }
    if (!conflict_counts(RECORD_WAITING, waiter->is_skipped))
        return;
    node->blocking += behind_count;
    queue->ahead[queue->ahead_count++] = waiter->slot;
    if (node->rank != 0)
        queue->ahead_holding[queue->ahead_holding_count++] = waiter->slot;
}

static void add_members(struct semaphore_queue *queue, const struct semaphore_member *members,
                        uint32_t permit_count, uint32_t waiter_count)
{
    struct wait_node *nodes = queue->waits->nodes;
    uint32_t blocked = 0;

    for (uint32_t i = 0; i < permit_count; i++) {
        struct wait_node *node = wait_nodes_get(queue->waits, members[i].slot);

        if (node->rank == 0) {
            node->rank = ++queue->holder_count;
            queue->holders[node->rank].lowest = &members[i];
        }
    }
    for (uint32_t i = 0; i < waiter_count; i++)
        add_waiter(queue, &members[permit_count + i], i + 1, waiter_count - i - 1);
    for (uint32_t rank = queue->holder_count; rank > 0; rank--) {
        const struct semaphore_member *lowest = queue->holders[rank].lowest;
        struct wait_node *node = &nodes[lowest->slot];

        blocked += queue->holders[rank].last_for;
        node->blocks_here += blocked;
        if (node->blocks_here > 0)
            wait_node_note_hold(node, queue->key, MODE_PERMIT, lowest->since_s);
        node->blocking += node->blocks_here;
        node->blocks_here = node->rank = 0;
    }
}

static void add_semaphore(struct wait_nodes *waits, const struct semaphore_bucket *copy,
                          const struct semaphore_copy *semaphore)
{
    struct semaphore_queue queue = {
        .waits = waits,
        .key = wait_nodes_add_key(waits, semaphore->key, semaphore_copy_name(copy, semaphore)),
        .holders = calloc(semaphore->holder_count + 1, sizeof *queue.holders),
        .ahead = calloc(semaphore->waiter_count, sizeof *queue.ahead),
        .ahead_holding = calloc(semaphore->waiter_count, sizeof *queue.ahead_holding),
    };

    if (queue.key == NULL || queue.holders == NULL || queue.ahead == NULL ||
        queue.ahead_holding == NULL)
        query_fail_memory(waits->query);
    else
        add_members(&queue, &copy->members[semaphore->first], (uint32_t)semaphore->holder_count,
                    (uint32_t)semaphore->waiter_count);
    free(queue.holders);
    free(queue.ahead);
    free(queue.ahead_holding);
}

void semaphore_waits_add(struct wait_nodes *waits, const struct semaphore_bucket *copy)
{
    for (size_t i = 0; i < copy->count; i++) {
        if (copy->semaphores[i].waiter_count > 0)
            add_semaphore(waits, copy, &copy->semaphores[i]);
    }
}
