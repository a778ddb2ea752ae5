#include "daemon/report/wait_node.h"

#include <stdlib.h>
#include <string.h>

const struct waited_key *wait_nodes_add_key(struct wait_nodes *waits, struct key key,
                                            const void *name)
{
    size_t length = key_name_length(key);
    struct waited_key *copy = calloc(1, sizeof *copy + length);

    if (copy == NULL) {
        query_fail_memory(waits->query);
        return NULL;
    }
    copy->key = key;
    if (name != NULL)
        memcpy(copy->name, name, length);
    copy->next = waits->keys;
    waits->keys = copy;
    return copy;
}

struct wait_node *wait_nodes_get(struct wait_nodes *waits, uint32_t slot)
{
    struct wait_node *node = &waits->nodes[slot];

    if (node->client.session == 0 && !client_read(waits->query, slot, &node->client))
        node->client.session = 0;
    return node;
}

bool wait_nodes_note_wait(struct wait_nodes *waits, uint32_t slot, const struct waited_key *key,
                          unsigned mode, uint32_t position)
{
    struct wait_node *node = wait_nodes_get(waits, slot);
    struct wait wait;

    if (node->mode != 0)
        return false;
    node->mode = (uint8_t)mode;
    node->key = key;
    node->position = position;
    node->wait_ms = wait_read(waits->query->table, slot, &wait) ? wait_age_ms(&wait) : 0;
    return true;
}

void wait_node_note_hold(struct wait_node *node, const struct waited_key *key, unsigned mode,
                         uint32_t since_s)
{
    if (node->hold.key != NULL && node->hold.since_s != 0 &&
        (since_s == 0 || node->hold.since_s <= since_s))
        return;
    node->hold.key = key;
    node->hold.mode = (uint8_t)mode;
    node->hold.since_s = since_s;
}

void wait_node_list_blocker(struct wait_node *node, uint32_t slot)
{
    for (size_t i = 0; i < BLOCKERS_LISTED; i++) {
        if (node->blockers[i] == 0) {
            node->blockers[i] = slot;
            return;
        }
    }
}

void wait_nodes_deinit(struct wait_nodes *waits)
{
    while (waits->keys != NULL) {
        struct waited_key *key = waits->keys;

        waits->keys = key->next;
        free(key);
    }
    free(waits->petitions);
    free(waits->nodes);
}
