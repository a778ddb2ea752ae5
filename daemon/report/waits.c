#include "daemon/report/waits.h"

#include "shm/lock/conflict.h"
#include "shm/lock/extension.h"

#include <stdlib.h>
#include <string.h>

/* One key's records, sorted as by bucket_read. */
struct queue {
    const struct record_copy *records;
    size_t count;
    const void *name;
};

/* For one mode: the sessions that a request would wait for, at some point of a queue. */
struct blockers {
    uint32_t count, holder_count;
    uint32_t first[BLOCKERS_LISTED + 1]; /* one to spare, as the requester may be among them */
    uint32_t last_waiter;
};

static bool conflicts(unsigned mode, unsigned modes)
{
    return conflict_among(mode, modes) != 0;
}

/* Counts a hold or a request as a blocker of later requests, each session once. */
static void add_blocker(struct blockers blockers[], struct wait_node *node,
                        const struct record_copy *record)
{
    bool holds = record->state != RECORD_WAITING;

    for (unsigned mode = 1; mode <= MODE_LAST; mode++) {
        struct blockers *of_mode = &blockers[mode];

        if (!conflicts(mode, mode_bit(record->mode)))
            continue;
        if (!holds)
            of_mode->last_waiter = record->slot;
        if (conflicts(mode, node->claimed))
            continue;
        if (of_mode->count <= BLOCKERS_LISTED)
            of_mode->first[of_mode->count] = record->slot;
        of_mode->count++;
        of_mode->holder_count += holds;
    }
    node->claimed |= mode_bit(record->mode);
    if (holds)
        node->held |= mode_bit(record->mode);
}

static void note_blockers(struct wait_node *node, uint32_t slot, const struct blockers *blockers)
{
    bool among_them = conflicts(node->mode, node->held);
    uint32_t listed = 0;

    node->blocker_count = blockers->count - among_them;
    node->holder_count = blockers->holder_count - among_them;
    node->behind = blockers->last_waiter;
    for (uint32_t i = 0; i < blockers->count && i <= BLOCKERS_LISTED; i++) {
        if (blockers->first[i] != slot && listed < BLOCKERS_LISTED)
            node->blockers[listed++] = blockers->first[i];
    }
}

/* From the back of the queue: a request blocks those behind it, and a hold all but its own. */
static void count_blocked(struct wait_node *nodes, const struct queue *queue)
{
    uint32_t behind[MODE_LAST + 1] = {0};

    for (size_t i = queue->count; i-- > 0;) {
        const struct record_copy *record = &queue->records[i];
        struct wait_node *node = &nodes[record->slot];
        bool waits = record->state == RECORD_WAITING;
        bool counts = conflict_counts(record->state, record->is_skipped);

        for (unsigned mode = 1; counts && mode <= MODE_LAST; mode++) {
            bool by_hold = conflicts(mode, node->held);

            if (waits ? !by_hold && conflicts(mode, mode_bit(record->mode)) : by_hold)
                node->blocking += behind[mode];
        }
        if (waits) {
            behind[record->mode]++;
            node->blocking -= conflicts(record->mode, node->held);
        } else {
            node->held = 0; /* it is counted for all its modes now */
        }
        node->claimed = 0;
    }
}

static void note_wait(struct query *query, struct wait_node *node, const struct record_copy *record,
                      uint32_t position)
{
    struct wait wait;

    node->mode = record->mode;
    node->key = record->key;
    node->position = position;
    node->wait_ms = wait_read(query->table, record->slot, &wait) ? wait_age_ms(&wait) : 0;
}

static void add_queue(struct query *query, struct wait_node *nodes, const struct queue *queue)
{
    struct blockers blockers[MODE_LAST + 1] = {0};
    size_t length = queue->name != NULL ? key_name_length(queue->records[0].key) : 0;
    uint32_t position = 0;
    void *name = NULL;

    if (queue->records[queue->count - 1].state != RECORD_WAITING)
        return;
    for (size_t i = 0; i < queue->count; i++) {
        const struct record_copy *record = &queue->records[i];
        struct wait_node *node = &nodes[record->slot];

        if (node->client.session == 0 && !client_read(query, record->slot, &node->client))
            node->client.session = 0;
        position += record->state == RECORD_WAITING;
        /* A session may have begun another wait between two buckets. The first one is shown. */
        if (record->state == RECORD_WAITING && node->mode == 0) {
            if (name == NULL && length > 0) {
                name = malloc(length);
                if (name == NULL) {
                    query_fail_memory(query);
                    return;
                }
                memcpy(name, queue->name, length);
                node->owns_name = true;
            }
            node->name = name;
            note_wait(query, node, record, position);
            note_blockers(node, record->slot, &blockers[record->mode]);
        }
        if (conflict_counts(record->state, record->is_skipped))
            add_blocker(blockers, node, record);
    }
    count_blocked(nodes, queue);
}

static void add_bucket(struct query *query, struct wait_node *nodes, const struct bucket_copy *copy)
{
    for (size_t first = 0, end; first < copy->count; first = end) {
        end = bucket_key_end(copy, first);
        while (first < end && copy->records[first].mode == MODE_MARK)
            first++;
        if (first < end) {
            struct queue queue = {&copy->records[first], end - first,
                                  bucket_name(copy, &copy->records[first])};

            add_queue(query, nodes, &queue);
        }
    }
}

/* An extension slot has no queue order: each waiter waits just for the holder. */
static void add_extension_wait(struct query *query, struct wait_node *nodes, uint32_t slot)
{
    struct wait_node *node = &nodes[slot];
    struct record_copy record;
    uint32_t holder;

    if (!extension_read(query->table, slot, &record) || record.state != RECORD_WAITING ||
        !client_read(query, slot, &node->client))
        return;
    note_wait(query, node, &record, 0);
    holder = extension_owner(query->table, (uint32_t)record.key.lo);
    if (holder == slot || holder >= query->table->slot_count ||
        !client_read(query, holder, &nodes[holder].client))
        return;
    node->blocker_count = node->holder_count = 1;
    node->blockers[0] = holder;
    nodes[holder].blocking++;
}

bool wait_nodes_read(struct query *query, struct wait_nodes *waits)
{
    const struct table *table = query->table;
    struct bucket_copy copy = {0};
    struct bucket_set buckets;

    waits->nodes = calloc(table->slot_count, sizeof *waits->nodes);
    if (waits->nodes == NULL) {
        query_fail_memory(query);
        return false;
    }
    waits->count = table->slot_count;
    if (!bucket_set_waited_for(query, &buckets))
        return false;
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(table); slot++)
        add_extension_wait(query, waits->nodes, slot);
    for (size_t i = 0; i < buckets.count && query_continues(query); i++) {
        bucket_read(query, buckets.items[i], &copy);
        add_bucket(query, waits->nodes, &copy);
    }
    bucket_copy_deinit(&copy);
    free(buckets.items);
    return query->status == MESSAGE_OK;
}

void wait_nodes_deinit(struct wait_nodes *waits)
{
    for (uint32_t slot = 0; slot < waits->count; slot++) {
        if (waits->nodes[slot].owns_name)
            free(waits->nodes[slot].name);
    }
    free(waits->nodes);
}
