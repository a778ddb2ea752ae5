/*
 * Keeps a copy of everything under the prefix: a listing, and then a watch. While it is current,
 * the copy lacks no entry that etcd had at its revision and still has.
 */
#ifndef CLUSTER_KEEPER_MIRROR_H
#define CLUSTER_KEEPER_MIRROR_H

#include "cluster/keeper/state.h"

/* Lists everything anew. */
void mirror_start(struct keeper *keeper);
void mirror_stop(struct keeper *keeper);

/* This host has written at that revision, so a watch that does not show it has fallen silent. */
void mirror_expect(struct keeper *keeper, int64_t revision, int64_t now_ns);

/*
 * Starts again after a break, or if the watch is silent. Ends the term if nothing has come for so
 * long that the host should give way to those that ask in vain.
 */
void mirror_tick(struct keeper *keeper, int64_t now_ns);

#endif
