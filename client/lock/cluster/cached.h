/*
 * The uncontended paths of a cluster key that the host has cached: its local lock is alone in its
 * bucket. Each says whether it applied, and otherwise has changed nothing.
 */
#ifndef CLIENT_LOCK_CLUSTER_CACHED_H
#define CLIENT_LOCK_CLUSTER_CACHED_H

#include "client/core/key.h"

bool cluster_take_cached(hf_session *s, struct named_key key, unsigned mode, struct holdset *set);
bool cluster_release_alone(hf_session *s, struct named_key key, unsigned mode,
                           const struct holdset *set);

#endif
