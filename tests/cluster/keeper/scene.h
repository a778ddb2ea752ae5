/* What the keeper's tests share: hosts around one etcd, and ways to look at both. */
#ifndef TESTS_CLUSTER_KEEPER_SCENE_H
#define TESTS_CLUSTER_KEEPER_SCENE_H

#include "tests/cluster/support/host.h"

#define KEY hf_cluster_name("k")
#define QUEUE "/holdfast/locks/k/"

struct actor *actor_on(const struct test_host *host, const char *label);

/* The token of a key that the session holds. */
uint64_t token_of(hf_session *s, hf_key key);

/* Locks and unlocks the key, which stays cached. Returns the token. */
uint64_t use_once(hf_session *s, hf_key key, hf_mode mode);

bool has_lapsed(hf_session *s, hf_key key);

/* The keys in etcd that begin so: a line for each, and their number. */
const char *keys_under(const struct etcd_server *etcd, const char *prefix);
size_t count_under(const struct etcd_server *etcd, const char *prefix);

long revision_of(const struct etcd_server *etcd);

/* Starts the actor's request for KEY, and returns once QUEUE has so many entries. */
void queue_in_etcd(const struct etcd_server *etcd, struct actor *actor, hf_mode mode,
                   size_t entries);

/* The keys "many/0" and so on. */
hf_key *many_keys(size_t count);

#endif
