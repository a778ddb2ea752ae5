/* Turns a waiting claim that nothing blocks into the host's tenure. */
#ifndef CLUSTER_KEEPER_GRANT_H
#define CLUSTER_KEEPER_GRANT_H

#include "cluster/keeper/state.h"

/* The claim takes the place of the granted one, whose entry is then unwanted. */
void grant_settle(struct cluster_key *key, int64_t now_ns);

#endif
