/* The metrics of holdfast-etcd, in Prometheus's text format. No label has users' text. */
#ifndef CLUSTER_PROGRAM_METRICS_H
#define CLUSTER_PROGRAM_METRICS_H

#include "cluster/program/attachment.h"

void metrics_print(const struct attachment *attachment, const struct etcd_client *etcd, FILE *out);

#endif
