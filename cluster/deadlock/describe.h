/* Puts a cycle between hosts into words, with users' bytes escaped. */
#ifndef CLUSTER_DEADLOCK_DESCRIBE_H
#define CLUSTER_DEADLOCK_DESCRIBE_H

#include "cluster/deadlock/merge.h"
#include "shm/cluster/petition.h"

/* The waiter and the request, with no holder. The origin must not be an entry's. */
void describe_request(const struct request_origin *origin, struct deadlock_step *out);

/* Spells out the knot's cycle on one line, leaving out the middle if it does not fit. */
void describe_cycle(const struct merged *merged, const struct mixed_knot *knot,
                    const struct cluster_source *source, char out[PETITION_TEXT_SIZE]);

#endif
