#include "client/xid/idset.h"

#include <stdlib.h>

/* docs/performance.md has the measurements behind these. */
enum {
    HASH_FROM_IDS = 60,
    HASH_FROM_SCANS = 32,
    PLACES_PER_ID = 4,
};

void idset_seal(struct idset *set, uint32_t count, uint32_t absent)
{
    uint32_t *ids = set->ids + count;

    for (uint32_t i = 0; i < IDSET_PADDING; i += 4)
        *(lanes *)&ids[i] = (lanes){0} + absent;
    set->count = count;
    set->absent = absent;
    set->scans = 0;
    set->shift = 0;
}

/* Probes run on past the end rather than round it. Without memory, the scans simply go on. */
static void build(struct idset *set)
{
    unsigned bits = 32 - (unsigned)__builtin_clz(set->count * PLACES_PER_ID - 1);
    size_t size = ((size_t)1 << bits) + set->count / 4 * 4 + 8;

    if (size > set->table_capacity) {
        uint32_t *table = malloc(2 * size * sizeof *table);

        if (table == NULL)
            return;
        free(set->table);
        set->table = table;
        set->table_capacity = 2 * size;
    }
    set->shift = 32 - bits;
    for (lanes *places = (lanes *)set->table, absent = (lanes){0} + set->absent; size > 0;
         size -= 4)
        *places++ = absent;
    for (uint32_t i = 0; i < set->count; i++) {
        uint32_t *place = &set->table[idset_home(set, set->ids[i])];

        while (*place != set->absent)
            place++;
        *place = set->ids[i];
    }
}

bool idset_scan(struct idset *set, uint32_t id)
{
    lanes found = {0};

    for (uint32_t i = 0; i < set->count; i += IDSET_PADDING) {
        const lanes *ids = (const lanes *)&set->ids[i];

        found |= (lanes)((ids[0] == id) | (ids[1] == id) | (ids[2] == id) | (ids[3] == id));
    }
    if (set->count >= HASH_FROM_IDS && ++set->scans == HASH_FROM_SCANS)
        build(set);
    return lanes_any(found);
}
