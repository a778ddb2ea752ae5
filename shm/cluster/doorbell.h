/*
 * How sessions get the attention of holdfast-etcd. A session that dies or is stopped reports
 * nothing, so holdfast-etcd also looks now and then at what it is waiting for.
 */
#ifndef SHM_CLUSTER_DOORBELL_H
#define SHM_CLUSTER_DOORBELL_H

#include "shm/core/table.h"

struct cluster_news {
    void (*petition)(uint32_t slot, void *argument); /* one was posted or ended */
    void (*tenure)(uint32_t tenure, void *argument); /* it is worn, or its use has changed */
    void *argument;
};

/* Reports each slot and tenure that has news since the last call, once. */
void cluster_take_news(const struct table *table, const struct cluster_news *news);

/*
 * For one thread that does nothing else: sleeps until the bell has rung since *rings was set, and
 * sets it again. Start with 0. It may return early.
 */
void cluster_await_ring(const struct table *table, uint32_t *rings);

/* Ends cluster_await_ring. */
void cluster_ring(const struct table *table);

#endif
