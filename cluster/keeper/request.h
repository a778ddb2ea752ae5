/* The petitions of this host's sessions, by key. */
#ifndef CLUSTER_KEEPER_REQUEST_H
#define CLUSTER_KEEPER_REQUEST_H

#include "cluster/keeper/state.h"

/* The modes of a key's requests. */
struct request_modes {
    unsigned waiting, trying; /* of those that have no answer */
    unsigned admitted;        /* of those that are on their way to the local lock */
};

/* Reads the slot's petition, with its hints, and touches their keys. */
void request_read(struct keeper *keeper, uint32_t slot);

/* Forgets the key's requests that have ended. */
void requests_refresh(struct cluster_key *key, int64_t now_ns);

struct request_modes requests_modes(const struct cluster_key *key, int64_t now_ns);

/* Admits the requests that the tenure is open to, and holders to any of its modes. */
void requests_admit(struct cluster_key *key, int64_t now_ns);

/* Answers the tries for those modes as busy. */
void requests_refuse_tries(struct cluster_key *key, unsigned modes,
                           const struct queue_entry *blocker);

/* Answers all that wait: the table has no room for a tenure. */
void requests_refuse_all(struct cluster_key *key);

void requests_set_blocker(struct cluster_key *key, const struct queue_entry *blocker);

void requests_clear(struct cluster_key *key);

#endif
