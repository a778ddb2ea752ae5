/* Gives up the modes of a granted key that another host asks for, or that are surplus. */
#ifndef CLUSTER_KEEPER_RECALL_H
#define CLUSTER_KEEPER_RECALL_H

#include "cluster/keeper/state.h"

/*
 * Closes the tenure to newcomers in the modes that block a waiter, and opens it in the others.
 * Shrinks the claim to what is in use, and refuses the tries that it still blocks.
 */
void recall_settle(struct cluster_key *key, int64_t now_ns);

#endif
