/* A temporary PostgreSQL cluster that listens only on a unix socket. */
#ifndef BENCH_PEERS_CLUSTER_H
#define BENCH_PEERS_CLUSTER_H

#include "bench/harness/peer.h"

#include <libpq-fe.h>

/* Starts the cluster in the peer's site, unless another peer has. Sets address and prepare. */
enum bench_start cluster_start(struct bench_peer *peer);

/* For workers: both succeed or end the process. */
PGconn *cluster_connect(const char *address);
void cluster_check(PGconn *connection, PGresult *result); /* frees the result */

#endif
