/* The size of each region of a table, and its place in the file. Both follow from the geometry. */
#ifndef SHM_CORE_REGIONS_H
#define SHM_CORE_REGIONS_H

#include "shm/core/table.h"

enum {
    IDS_PER_BYTE = 4,
    HISTORY_STEP = TABLE_ALIGN * IDS_PER_BYTE,
};

/* The cluster's annex. With no base, only its sizes are of use. */
void regions_lay_out_cluster(struct table *table, char *base);

/* All but the id windows and the annexes, which table->size leaves out. */
void regions_lay_out(struct table *table, const struct table_header *header, char *base);

/* The address space that both windows take. */
size_t regions_windows_size(const struct table *table);

/* The windows lie side by side, from start on. */
void regions_place_windows(struct table *table, char *start);

/* Of the annexes that come before end. */
size_t regions_annexes_size(const struct table *table, enum annex end);

/* Of the file, for a table that has been laid out without a base. */
size_t regions_file_size(const struct table *table);

/* All but the cluster's, which is the last. */
void regions_place_annexes(struct table *table, char *start);

#endif
