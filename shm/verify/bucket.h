/* The invariants of one bucket's lists, for verify.c. */
#ifndef SHM_VERIFY_BUCKET_H
#define SHM_VERIFY_BUCKET_H

#include "shm/core/table.h"

enum {
    INSPECTED_LISTS_MAX = 4096 /* in one bucket; a full table averages four */
};

struct inspection {
    const struct agent *agent;
    const struct table *table;
    uint8_t *linked;  /* a bit for each record, set when it is met */
    uint64_t *met_in; /* for each slot, the last list in which it was met */
    uint64_t list_count;

    uint32_t bucket;
    uint64_t word; /* the bucket's, when it was last unlatched */

    /* Results. */
    const char *problem; /* NULL if there is none */
    uint32_t culprit;    /* the record that has it */
    uint32_t records;
    bool has_too_many_lists;
};

/*
 * Takes a struct inspection. It is safe on any contents, but a problem is real only if the caller
 * has the latch.
 */
void bucket_inspect(void *inspection);

#endif
