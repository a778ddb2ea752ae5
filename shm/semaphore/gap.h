/*
 * Finding a semaphore's free permits without visiting its holders. A gap is a run of free numbers.
 * The one above the highest holder is found from the end of the list. Every other lies just below
 * some holder, and those holders form a tree, which is derived from the list.
 *
 * The tree is a binary trie on the bits of their permits, the highest first, in which each node has
 * the least permit of its subtree. It needs no balancing, is never more than 17 deep, and is empty
 * while the permits in use are consecutive.
 */
#ifndef SHM_SEMAPHORE_GAP_H
#define SHM_SEMAPHORE_GAP_H

#include "shm/semaphore/list.h"

struct gap {
    uint32_t start, end; /* the first free permit, and the next that is held or PERMIT_LIMIT */
    uint32_t above;      /* the record that holds end, or 0 */
    bool is_whole;       /* no free permits lie just below start */
};

/* The lowest free permits from floor on. If there are none, start is PERMIT_LIMIT. */
struct gap gap_from(const struct semaphore *semaphore, uint32_t floor);

/* Links a record as the holder of a gap's first permit. */
void gap_fill(struct semaphore *semaphore, uint32_t index, struct gap gap);

/* Unlinks a holder. */
void gap_vacate(struct semaphore *semaphore, uint32_t index);

/* Links a record in the place of a holder with the same permit. */
void gap_replace(struct semaphore *semaphore, uint32_t old, uint32_t new);

/* Derives the tree from the list. */
void gap_rebuild(const struct semaphore *semaphore);

#endif
