#include "daemon/report/petitions.h"

#include <stdlib.h>
#include <string.h>

static int compare_keys(struct key a, struct key b)
{
    return a.lo != b.lo ? (a.lo > b.lo) - (a.lo < b.lo) : (a.hi > b.hi) - (a.hi < b.hi);
}

static int compare_petitions(const void *left, const void *right)
{
    return compare_keys(((const struct host_wait *)left)->key,
                        ((const struct host_wait *)right)->key);
}

bool petitions_read(struct query *query, struct petitions *out)
{
    size_t capacity = 0;
    struct host_wait wait;

    *out = (struct petitions){0};
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < table_slots_used(query->table); slot++) {
        if (!host_wait_read(query->table, slot, &wait))
            continue;
        if (out->count == capacity) {
            struct host_wait *items = reallocarray(out->items, 2 * capacity + 8, sizeof *items);

            if (items == NULL) {
                query_fail_memory(query);
                return false;
            }
            out->items = items;
            capacity = 2 * capacity + 8;
        }
        out->items[out->count++] = wait;
    }
    if (out->count > 1)
        qsort(out->items, out->count, sizeof *out->items, compare_petitions);
    return true;
}

struct petitions petitions_for(const struct petitions *all, struct key key)
{
    size_t first = 0, end = all->count;

    while (first < end) {
        size_t middle = first + (end - first) / 2;

        if (compare_keys(all->items[middle].key, key) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    while (end < all->count && compare_keys(all->items[end].key, key) == 0)
        end++;
    return (struct petitions){end > first ? &all->items[first] : NULL, end - first};
}

void petitions_note_waits(const struct petitions *petitions, struct wait_nodes *waits)
{
    for (size_t i = 0; i < petitions->count; i++) {
        const struct host_wait *petition = &petitions->items[i];
        struct wait_node *node = wait_nodes_get(waits, petition->wait.slot);

        if (node->mode == 0) {
            const struct waited_key *key = wait_nodes_add_key(waits, petition->key, petition->name);

            if (key == NULL)
                return;
            wait_nodes_note_wait(waits, petition->wait.slot, key, petition->mode, 0);
        }
        /* It may have gone on to another wait since. */
        if (node->position == 0 && compare_keys(node->key->key, petition->key) == 0)
            node->petition = petition;
    }
}
