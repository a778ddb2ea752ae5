/*
 * A table for people, on stdout. Rows are aligned and sorted a batch at a time, which bounds the
 * memory; a longer table comes in several sorted runs. The last column is never padded or cut.
 */
#ifndef CLI_COMMON_GRID_H
#define CLI_COMMON_GRID_H

#include <stdbool.h>
#include <stddef.h>

enum {
    GRID_COLUMNS_MAX = 12,
    GRID_UNSORTED = GRID_COLUMNS_MAX, /* as the sort column */
};

/* Start with the titles, the sort column and zeros. */
struct grid {
    const char *titles[GRID_COLUMNS_MAX]; /* one that begins with '>' is aligned to the right */
    size_t sort_column;                   /* equal rows keep their order */
    size_t widths[GRID_COLUMNS_MAX];
    char *cells; /* the batch: C strings, row by row */
    size_t size, capacity, row_count;
    bool titled;
};

/* Copies one inert text for each title. */
void grid_add(struct grid *grid, const char *const cells[]);

/* Prints what is left, and frees it. */
void grid_end(struct grid *grid);

#endif
