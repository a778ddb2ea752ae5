/* Writing the text that a deadlock's victim gets from hf_errmsg. This runs in the daemon. */
#ifndef SHM_LOCK_REPORT_H
#define SHM_LOCK_REPORT_H

#include "shm/core/table.h"

/* Leaves a text, cut to REPORT_SIZE, for the slot's wait with that serial, if there is room. */
void report_write(const struct table *table, uint32_t slot, uint64_t serial, const char *text);

/* Keeps report_write out, so that the pages of unused reports can be given back. */
void reports_lock(void);
void reports_unlock(void);

#endif
