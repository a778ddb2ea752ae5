/*
 * Reads this host's waits from the table: the local ones as holdfastd does, and the petitions.
 *
 * Only waits that have lasted GATHER_AGE_MS count. A petition does not count if its session holds
 * nothing and works for nobody: others wait only for its host's entry, which they see in etcd.
 */
#ifndef CLUSTER_DEADLOCK_GATHER_H
#define CLUSTER_DEADLOCK_GATHER_H

#include "cluster/deadlock/merge.h"
#include "shm/lock/wait.h"

enum {
    GATHER_AGE_MS = 200
};

struct gather;

/* NULL without memory. The keeper must outlast it. */
struct gather *gather_new(const struct keeper *keeper);
void gather_free(struct gather *gather);

enum petitions {
    PETITIONS_NONE, /* and none can come to count without being posted anew */
    PETITIONS_YOUNG,
    PETITIONS_COUNT,
};

/* Reads each slot's wait, which is cheap. */
enum petitions gather_waits(struct gather *gather);

/* After PETITIONS_COUNT: fills an empty report, whose incarnation is set, with all that counts. */
void gather_report(struct gather *gather, const struct cluster_source *source, struct report *out);

/* The wait of a request of this host, until gather_waits is next called. */
const struct wait *gather_wait_of(const struct gather *gather, const struct request_origin *origin);

#endif
