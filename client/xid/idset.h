/*
 * The running ids of a snapshot, by their low 32 bits. A few are scanned. For more a hash set is
 * built, but only once the scans have cost about as much as building it will.
 */
#ifndef CLIENT_XID_IDSET_H
#define CLIENT_XID_IDSET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    IDSET_PADDING = 16 /* ids has room for this many beyond count */
};

/* Four ids, compared at once. */
typedef uint32_t lanes __attribute__((vector_size(16), aligned(4), may_alias));

static inline bool lanes_any(lanes matches)
{
    typedef uint64_t halves __attribute__((vector_size(16)));

    return (((halves)matches)[0] | ((halves)matches)[1]) != 0;
}

struct idset {
    uint32_t *ids;
    uint32_t count;
    uint32_t absent; /* a value that is never asked for */
    uint32_t scans;
    unsigned shift; /* of a hash, to index table; 0 until that is built */
    uint32_t *table;
    size_t table_capacity;
};

/* Readies a set whose first count ids have been filled in. */
void idset_seal(struct idset *set, uint32_t count, uint32_t absent);

bool idset_scan(struct idset *set, uint32_t id);

static inline uint32_t idset_home(const struct idset *set, uint32_t id)
{
    return id * UINT32_C(0x9e3779b1) >> set->shift;
}

static inline bool idset_has(struct idset *set, uint32_t id)
{
    if (set->shift == 0)
        return idset_scan(set, id);
    for (const lanes *places = (const lanes *)&set->table[idset_home(set, id)];; places++) {
        lanes found = (lanes)(*places == id);

        /* One branch, which is nearly always taken, whether the id is there or not. */
        if (lanes_any(found | (lanes)(*places == set->absent)))
            return lanes_any(found);
    }
}

#endif
