#include "daemon/base/registry.h"

#include "daemon/base/rcu.h"

#include <errno.h>
#include <stdlib.h>

enum {
    REMOVED_MAX = 64 /* a grace period interrupts every core, so many removals share one */
};

struct registry {
    const struct table *table;
    struct identity *removed[REMOVED_MAX];
    uint32_t removed_count;
    uint32_t count, slot_count;
    struct identity *_Atomic entries[];
};

struct registry *registry_new(const struct table *table)
{
    uint32_t slot_count = table->slot_count;
    struct registry *registry = calloc(1, sizeof *registry + slot_count * sizeof(void *));

    if (registry != NULL) {
        registry->table = table;
        registry->slot_count = slot_count;
    }
    return registry;
}

static void free_removed(struct registry *registry)
{
    while (registry->removed_count > 0)
        free(registry->removed[--registry->removed_count]);
}

void registry_free(struct registry *registry)
{
    if (registry == NULL)
        return;
    free_removed(registry);
    for (uint32_t slot = 0; slot < registry->slot_count; slot++)
        free(GET(registry->entries[slot]));
    free(registry);
}

int registry_add(struct registry *registry, uint32_t slot, const struct identity *identity)
{
    struct identity *entry = malloc(sizeof *entry);

    if (entry == NULL)
        return -ENOMEM;
    *entry = *identity;
    entry->state = SLOT_LIVE;
    registry->count++;
    RELEASE(registry->entries[slot], entry); /* pairs with the acquire in registry_get */
    return 0;
}

void registry_remove(struct registry *registry, uint32_t slot)
{
    struct identity *entry = GET(registry->entries[slot]);

    if (entry == NULL)
        return;
    SET(registry->entries[slot], NULL);
    registry->count--;
    registry->removed[registry->removed_count++] = entry;
    if (registry->removed_count == REMOVED_MAX) {
        rcu_await_readers(registry);
        free_removed(registry);
    }
}

uint32_t registry_count(const struct registry *registry)
{
    return registry->count;
}

uint32_t registry_lowest_free(const struct registry *registry)
{
    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < registry->slot_count; slot++)
        if (GET(registry->entries[slot]) == NULL)
            return slot;
    return 0;
}

bool registry_get(const struct registry *registry, uint32_t slot, struct identity *out)
{
    const struct identity *entry;

    if (slot >= registry->slot_count || GET(registry->entries[slot]) == NULL)
        return false;
    rcu_enter();
    entry = ACQUIRE(registry->entries[slot]); /* pairs with the release in registry_add */
    if (entry != NULL)
        *out = *entry;
    rcu_leave(registry);
    if (entry != NULL)
        slot_changed_label(registry->table, slot, out->session, out->label);
    return entry != NULL;
}

uint32_t registry_find(const struct registry *registry, uint64_t session, struct identity *out)
{
    struct identity found;

    for (uint32_t slot = FIRST_CLIENT_SLOT; slot < registry->slot_count; slot++) {
        if (registry_get(registry, slot, &found) && found.session == session) {
            *out = found;
            return slot;
        }
    }
    return 0;
}
