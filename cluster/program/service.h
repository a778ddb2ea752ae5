/* The event loop of holdfast-etcd, and its dealings with signals and the service manager. */
#ifndef CLUSTER_PROGRAM_SERVICE_H
#define CLUSTER_PROGRAM_SERVICE_H

#include "cluster/config/config.h"

/* Runs until it is told to stop or cannot go on, and returns the exit status. socket may be NULL.
 */
int cluster_service_run(const struct cluster_config *config, const char *socket);

#endif
