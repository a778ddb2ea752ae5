/*
 * Asking conflict_blocks of every pair would take quadratic time in a long queue. So a key's
 * records are summed up by mode, as if every conflicting hold blocked every waiter. For each
 * waiter, the few sessions that may be exceptions, itself and its ancestors, are then put to the
 * rule of conflict.h.
 */
#include "daemon/report/lock_waits.h"

#include "shm/lock/conflict.h"

#include <stdlib.h>
#include <string.h>

enum {
    EXCEPTIONS_MAX = 1 + NEST_DEPTH_MAX
};

/* For one mode: the sessions that a stranger's request would wait for, at some point of a queue. */
struct blockers {
    uint32_t count, holder_count;
    uint32_t first[BLOCKERS_LISTED + EXCEPTIONS_MAX];
    uint32_t last_waiter;
};

/* One key's records, sorted as by bucket_read. */
struct key_records {
    struct wait_nodes *waits;
    const struct waited_key *key;
    const struct record_copy *records;
    size_t count;
    struct blockers blockers[MODE_LAST + 1];
};

/* The sessions whose conflicting holds do not block a request. */
struct exceptions {
    uint32_t slots[EXCEPTIONS_MAX];
    uint32_t count;
    uint32_t still_ahead; /* those of them that block it with an earlier request */
    uint32_t blocking_ancestor;
};

static bool conflicts(unsigned mode, unsigned modes)
{
    return conflict_among(mode, modes) != 0;
}

/* Counts a hold or a request as a blocker of later requests, each session once. */
static void add_blocker(struct key_records *key, const struct record_copy *record)
{
    struct wait_node *node = &key->waits->nodes[record->slot];
    bool holds = record->state != RECORD_WAITING;

    for (unsigned mode = 1; mode <= MODE_LAST; mode++) {
        struct blockers *of_mode = &key->blockers[mode];

        if (!conflicts(mode, mode_bit(record->mode)))
            continue;
        if (!holds)
            of_mode->last_waiter = record->slot;
        if (conflicts(mode, node->held | node->asked))
            continue;
        if (of_mode->count < sizeof of_mode->first / sizeof *of_mode->first)
            of_mode->first[of_mode->count] = record->slot;
        of_mode->count++;
        of_mode->holder_count += holds;
    }
    *(holds ? &node->held : &node->asked) |= (uint8_t)mode_bit(record->mode);
}

/* Also corrects the counts of those sessions, to which count_blocked will add this waiter. */
static void find_exceptions(const struct key_records *key, const struct record_copy *request,
                            struct exceptions *out)
{
    struct ancestry ancestry;

    *out = (struct exceptions){0};
    nest_ancestry(key->waits->query->table, request->slot, &ancestry);
    for (uint32_t i = 0; i <= ancestry.count; i++) {
        uint32_t slot = i == 0 ? request->slot : ancestry.ancestors[i - 1].slot;
        struct wait_node *node = &key->waits->nodes[slot];

        if (!conflicts(request->mode, node->held))
            continue;
        if (conflict_with_holder(request->ties, slot, request->slot)) {
            if (out->blocking_ancestor == 0)
                out->blocking_ancestor = slot;
            continue;
        }
        out->slots[out->count++] = slot;
        node->blocks_here--;
        if (conflicts(request->mode, node->asked)) {
            out->still_ahead++;
            node->blocking++;
        }
    }
}

static bool is_exception(const struct exceptions *exceptions, uint32_t slot)
{
    for (uint32_t i = 0; i < exceptions->count; i++) {
        if (exceptions->slots[i] == slot)
            return true;
    }
    return false;
}

static void add_waiter(struct key_records *key, const struct record_copy *request,
                       uint32_t position)
{
    const struct blockers *blockers = &key->blockers[request->mode];
    struct wait_node *nodes = key->waits->nodes, *node = &nodes[request->slot];
    struct exceptions exceptions;

    find_exceptions(key, request, &exceptions);
    if (!wait_nodes_note_wait(key->waits, request->slot, key->key, request->mode, position))
        return;
    node->blocker_count = blockers->count - exceptions.count + exceptions.still_ahead;
    node->holder_count = blockers->holder_count - exceptions.count;
    node->behind = blockers->last_waiter;
    node->blocking_ancestor = exceptions.blocking_ancestor;
    for (uint32_t i = 0; i < blockers->count && i < BLOCKERS_LISTED + exceptions.count; i++) {
        if (!is_exception(&exceptions, blockers->first[i]))
            wait_node_list_blocker(node, blockers->first[i]);
    }
    for (uint32_t i = 0; i < exceptions.count; i++) {
        if (conflicts(request->mode, nodes[exceptions.slots[i]].asked))
            wait_node_list_blocker(node, exceptions.slots[i]);
    }
}

/* From the back of the queue: a request blocks those behind it, and a hold blocks them all. */
static void count_blocked(const struct key_records *key)
{
    uint32_t behind[MODE_LAST + 1] = {0};
    unsigned wanted = 0;

    for (size_t i = key->count; i-- > 0;) {
        const struct record_copy *record = &key->records[i];
        struct wait_node *node = &key->waits->nodes[record->slot];
        bool counts = conflict_counts(record->state, record->is_skipped);

        for (unsigned mode = 1; counts && mode <= MODE_LAST; mode++) {
            bool by_hold = conflicts(mode, node->held);

            if (record->state != RECORD_WAITING && by_hold)
                node->blocks_here += behind[mode];
            if (record->state == RECORD_WAITING && !by_hold && conflicts(mode, node->asked))
                node->blocking += behind[mode];
        }
        if (record->state == RECORD_WAITING) {
            behind[record->mode]++;
            wanted |= mode_bit(record->mode);
            continue;
        }
        node->held = 0; /* it has been counted for all its modes now */
        if (node->blocks_here > 0 && conflicts(record->mode, wanted))
            wait_node_note_hold(node, key->key, record->mode, record->since_s);
    }
}

static void add_key(struct key_records *key)
{
    uint32_t position = 0;

    for (size_t i = 0; i < key->count; i++) {
        const struct record_copy *record = &key->records[i];

        wait_nodes_get(key->waits, record->slot);
        if (record->state == RECORD_WAITING)
            add_waiter(key, record, record->index != 0 ? ++position : 0);
        if (conflict_counts(record->state, record->is_skipped))
            add_blocker(key, record);
    }
    count_blocked(key);
    for (size_t i = 0; i < key->count; i++) {
        struct wait_node *node = &key->waits->nodes[key->records[i].slot];

        node->blocking += node->blocks_here;
        node->blocks_here = node->asked = 0;
    }
}

/*
 * A petition cannot be granted before the local holders and waiters that conflict with it have
 * gone, and is in nobody's way here. So it counts as a skipped request at the end of the queue,
 * with neither a record nor a position.
 */
static void add_key_with_petitions(struct key_records *key, struct petitions petitions)
{
    const struct table *table = key->waits->query->table;
    struct record_copy *records = calloc(key->count + petitions.count, sizeof *records);

    if (records == NULL) {
        query_fail_memory(key->waits->query);
        return;
    }
    key->records = memcpy(records, key->records, key->count * sizeof *records);
    for (size_t i = 0; i < petitions.count; i++) {
        const struct host_wait *petition = &petitions.items[i];

        /* One that has been admitted may be in the queue already. */
        if (petition_state(table, &petition->petition) == PETITION_POSTED &&
            memcmp(petition->name, key->key->name, key_name_length(petition->key)) == 0)
            records[key->count++] =
                (struct record_copy){.ties = conflict_ties(table, petition->key),
                                     .slot = petition->wait.slot,
                                     .state = RECORD_WAITING,
                                     .mode = petition->mode,
                                     .is_skipped = true};
    }
    add_key(key);
    free(records);
}

void lock_waits_add(struct wait_nodes *waits, const struct bucket_copy *copy,
                    const struct petitions *petitions)
{
    for (size_t first = 0, end; first < copy->count; first = end) {
        struct petitions for_key = petitions_for(petitions, copy->records[first].key);
        struct key_records key = {.waits = waits};

        end = bucket_key_end(copy, first);
        if (copy->records[end - 1].state != RECORD_WAITING && for_key.count == 0)
            continue;
        while (first < end - 1 && copy->records[first].mode == MODE_MARK)
            first++;
        key.records = &copy->records[first];
        key.count = end - first;
        key.key = wait_nodes_add_key(waits, key.records->key, bucket_name(copy, key.records));
        if (key.key != NULL && for_key.count > 0)
            add_key_with_petitions(&key, for_key);
        else if (key.key != NULL)
            add_key(&key);
    }
}
