/* What an owner remembers besides locks: a few resources in an array, or more in a hash table. */
#ifndef CLIENT_OWNER_RESOURCE_H
#define CLIENT_OWNER_RESOURCE_H

#include "client/core/session.h"

static inline void resources_init(struct resources *resources)
{
    resources->table = NULL;
    resources->size = resources->count = resources->released = 0;
    resources->recent_count = 0;
    resources->is_reserved = resources->is_sorted = false;
}

static inline bool resources_are_unused(const struct resources *resources)
{
    return resources->recent_count == 0 && resources->table == NULL;
}

/* Releases those of a phase, and of any earlier one, by priority. Linear, and allocates nothing. */
void resources_release(struct resources *resources, hf_phase phase, bool commit);

void resources_deinit(struct resources *resources);

#endif
