/* What term.c needs of the tenures and petitions when a keeper joins or a term ends. */
#ifndef SHM_CLUSTER_MEND_H
#define SHM_CLUSTER_MEND_H

#include "shm/core/table.h"

/* Brackets a change to the tenures, after half of which the next keeper must call tenures_mend. */
void tenures_begin_change(const struct table *table);
void tenures_end_change(const struct table *table);

/* Drops the tenures of earlier terms, and recomputes all that is derived. It may be repeated. */
void tenures_mend(const struct table *table);

/* Reports every petition to doorbell.h again, and wakes its session. */
void petitions_renew(const struct table *table, bool takes_back_admissions);

#endif
