#include "daemon/report/waits.h"

#include "daemon/report/lock_waits.h"
#include "daemon/report/semaphore_waits.h"
#include "shm/lock/extension.h"

#include <stdlib.h>

/* An extension slot has no queue order: each waiter waits just for the holder. */
static void add_extension_wait(struct wait_nodes *waits, uint32_t slot)
{
    const struct table *table = waits->query->table;
    struct wait_node *node = &waits->nodes[slot];
    const struct waited_key *key;
    struct record_copy record;
    uint32_t holder;

    if (!extension_read(table, slot, &record) || record.state != RECORD_WAITING ||
        wait_nodes_get(waits, slot)->client.session == 0)
        return;
    key = wait_nodes_add_key(waits, record.key, NULL);
    if (key == NULL)
        return;
    wait_nodes_note_wait(waits, slot, key, record.mode, 0);
    holder = extension_owner(table, (uint32_t)record.key.lo);
    if (holder == slot || holder >= table->slot_count ||
        wait_nodes_get(waits, holder)->client.session == 0)
        return;
    node->blocker_count = node->holder_count = 1;
    node->blockers[0] = holder;
    waits->nodes[holder].blocking++;
    wait_node_note_hold(&waits->nodes[holder], key, record.mode, 0);
}

bool wait_nodes_read(struct query *query, struct wait_nodes *waits)
{
    const struct table *table = query->table;
    struct semaphore_bucket semaphores = {0};
    struct bucket_copy locks = {0};
    struct petitions petitions;
    struct bucket_set buckets;
    bool has_memory;

    *waits = (struct wait_nodes){.query = query,
                                 .nodes = calloc(table->slot_count, sizeof *waits->nodes)};
    if (waits->nodes == NULL) {
        query_fail_memory(query);
        return false;
    }
    has_memory = petitions_read(query, &petitions);
    waits->petitions = petitions.items;
    if (!has_memory || !bucket_set_waited_for(query, &buckets))
        return false;
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(table); slot++)
        add_extension_wait(waits, slot);
    for (size_t i = 0; i < buckets.count && query_continues(query); i++) {
        if (buckets.items[i] < table->bucket_count) {
            bucket_read(query, buckets.items[i], &locks);
            lock_waits_add(waits, &locks, &petitions);
        } else if (semaphores_read(query, buckets.items[i], &semaphores)) {
            semaphore_waits_add(waits, &semaphores);
        }
    }
    petitions_note_waits(&petitions, waits);
    bucket_copy_deinit(&locks);
    semaphore_bucket_deinit(&semaphores);
    free(buckets.items);
    return query->status == MESSAGE_OK;
}
