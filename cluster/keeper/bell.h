/* Brings the table's doorbell, which is a futex, to the loop. */
#ifndef CLUSTER_KEEPER_BELL_H
#define CLUSTER_KEEPER_BELL_H

#include "shm/cluster/doorbell.h"

struct event_base;
struct bell;

/* The news is delivered from the loop. NULL on failure. */
struct bell *bell_new(struct event_base *base, const struct table *table,
                      const struct cluster_news *news);

/* NULL is fine. */
void bell_free(struct bell *bell);

#endif
