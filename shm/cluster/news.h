/* The sessions' side of doorbell.h. */
#ifndef SHM_CLUSTER_NEWS_H
#define SHM_CLUSTER_NEWS_H

#include "shm/core/table.h"

void news_of_slot(const struct table *table, uint32_t slot);
void news_of_tenure(const struct table *table, uint32_t tenure);

#endif
