/* Each workload runs in a process of its own, on a new rig, and writes rows of the table. */
#ifndef BENCH_CLUSTER_WORKLOADS_H
#define BENCH_CLUSTER_WORKLOADS_H

#include "bench/cluster/rig.h"

/* effort is 1, or less for a run that only shows that the workload works. */
typedef void workload_run(const struct rig *rig, double effort);

workload_run measure_cached, measure_first;  /* latency.c */
workload_run measure_contention;             /* contention.c */
workload_run measure_deadlock;               /* deadlock.c */
workload_run measure_capacity;               /* capacity.c */
workload_run measure_handoffs, measure_idle; /* load.c */

#endif
