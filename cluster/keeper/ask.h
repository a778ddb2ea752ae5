/* Decides what the host asks etcd for: a key's waiting claim. */
#ifndef CLUSTER_KEEPER_ASK_H
#define CLUSTER_KEEPER_ASK_H

#include "cluster/keeper/state.h"

/* Makes, narrows or withdraws the claim to suit the key's requests, and ends tries that fail. */
void ask_settle(struct cluster_key *key, int64_t now_ns);

#endif
