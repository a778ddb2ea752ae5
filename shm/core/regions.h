/* The size of each region of a table, and its place in the file. Both follow from the geometry. */
#ifndef SHM_CORE_REGIONS_H
#define SHM_CORE_REGIONS_H

#include "shm/core/table.h"

enum {
    IDS_PER_BYTE = 4,
    HISTORY_STEP = TABLE_ALIGN * IDS_PER_BYTE,
};

/* Lays out the cluster's annex at base. With a NULL base it only works out the sizes. */
void regions_lay_out_cluster(struct table *table, char *base);

/* The same for the main part. table->size leaves out the id windows and the annexes. */
void regions_lay_out(struct table *table, const struct table_header *header, char *base);

/* The address space that both windows take. */
size_t regions_windows_size(const struct table *table);

/* The windows lie side by side, from start on. */
void regions_place_windows(struct table *table, char *start);

/* The total size of the annexes that come before end. */
size_t regions_annexes_size(const struct table *table, enum annex end);

/* The size of the whole file, for a table that has been laid out without a base. */
size_t regions_file_size(const struct table *table);

/* Places the annexes from start on, except for the cluster's, which is the last. */
void regions_place_annexes(struct table *table, char *start);

#endif
