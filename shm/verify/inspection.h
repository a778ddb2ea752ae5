/* The inspection of one bucket: its state, and the checks that locks and semaphores share. */
#ifndef SHM_VERIFY_INSPECTION_H
#define SHM_VERIFY_INSPECTION_H

#include "shm/core/table.h"

enum {
    INSPECTED_LISTS_MAX = 4096 /* in one bucket; a full table averages 4, or 64 of semaphores */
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
 * Inspects the key of firsts[0], and sets to 0 each element that begins one of its lists. False if
 * it has found a problem.
 */
typedef bool key_inspector(struct inspection *in, uint32_t *firsts, size_t count);

/* Reads the bucket's chain, and inspects each of its keys. */
void inspection_walk(struct inspection *in, key_inspector *inspect);

/* Notes a problem, unless there is one already. Returns false. */
bool inspection_flag(struct inspection *in, uint32_t index, const char *problem);

/* What is wrong with a linked record's state, owner, key or name, or NULL. */
const char *inspection_record_problem(const struct inspection *in, uint32_t index);

/* Whether a waiter's slot names its record, or the wait has ended. */
bool inspection_is_announced(const struct inspection *in, uint32_t index);

bool records_have_same_key(const struct table *table, const struct record *a,
                           const struct record *b);

#endif
