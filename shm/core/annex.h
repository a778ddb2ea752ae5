/*
 * Annexes: the regions that follow the id windows in the table's file, one for each kind of object
 * that release 0.1 does not know. Its libraries never map them, so a daemon can add them to a table
 * that is in use. An annex's size follows from the geometry, and its place from the annexes before
 * it. So a new kind goes at the end of enum annex, with a feature bit of its own.
 *
 *   1. The daemon makes the file long enough, and then sets the bit in header.features.
 *   2. The first session that needs the annex backs its dense part, and then sets the bit in
 *      annexes_used.
 *
 * Nobody reads an annex before that, so it takes no memory unless it is used.
 */
#ifndef SHM_CORE_ANNEX_H
#define SHM_CORE_ANNEX_H

#include "shm/core/table.h"

/* For the daemon: step 1, for every annex. It may be repeated. 0 or a negative errno. */
int table_add_annexes(const struct table *table, int fd);

/*
 * Makes an annex accessible to this process, and does step 2 if nobody has. Returns 0,
 * -EPROTONOSUPPORT if no daemon has added it, or what table_map_cluster or table_back returned.
 */
int annex_open(const struct table *table, enum annex annex);

static inline bool annex_is_open(const struct table *table, enum annex annex)
{
    return ACQUIRE(table->annexes[annex].is_open); /* pairs with annex_open */
}

/* The end of the buckets that may have something in them. */
static inline uint32_t table_buckets_used(const struct table *table)
{
    /* Pairs with annex_open. */
    return ACQUIRE(table->header->annexes_used) & 1U << ANNEX_SEMAPHORES ? table_bucket_limit(table)
                                                                         : table->bucket_count;
}

#endif
